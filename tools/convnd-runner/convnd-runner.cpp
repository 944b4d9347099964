// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles a function, then runs, verifies, times or emits it.

#include "ConvNd/Driver/Compiler/JetCache.h"
#include "ConvNd/Driver/Registration/Register.h"
#include "ConvNd/Runner/SelfTest.h"
#include "mlir/IR/AsmState.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Signals.h"

#include <csignal>

using namespace mlir;
using namespace mlir::convnd;
namespace cl = llvm::cl;
using Format = runtime::Binary::Format;

namespace {
/// Declares flags that store into the caller's variables.
class Flags {
public:
  template <typename T>
  void add(StringRef name, T &variable, StringRef value, StringRef help) {
    own(new cl::opt<T, true>(name, cl::location(variable),
                             cl::value_desc(value), cl::desc(help),
                             cl::cat(category)));
  }
  template <typename T>
  void add(StringRef name, std::vector<T> &list, StringRef value,
           StringRef help) {
    own(new cl::list<T, std::vector<T>>(name, cl::location(list),
                                        cl::value_desc(value), cl::desc(help),
                                        cl::cat(category)));
  }
  void add(StringRef name, bool &variable, StringRef help) {
    add(name, variable, "", help);
  }

  cl::OptionCategory category{"convnd-runner options"};

private:
  void own(cl::Option *flag) { flags.emplace_back(flag); }
  std::vector<std::unique_ptr<cl::Option>> flags;
};
} // namespace

/// LLVM gives up this way on code that it cannot select, or on lack of memory.
[[noreturn]] static void exitWithMessage(void *kind, const char *reason, bool) {
  llvm::errs() << "error: " << static_cast<const char *>(kind) << ": " << reason
               << "\n";
  llvm::sys::RunInterruptHandlers();
  std::_Exit(static_cast<int>(ExitStatus::BadInput));
}

static StringRef getUsualTarget(Format format) {
  if (format == Format::PTX || format == Format::Cubin)
    return "cuda";
  if (format == Format::HSACO)
    return "hip";
  return format == Format::Object ? "cpu" : "vulkan";
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  // A limit on the size of files is then an error, as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_fatal_error_handler(exitWithMessage,
                                    const_cast<char *>("LLVM cannot go on"));
  llvm::install_bad_alloc_error_handler(exitWithMessage,
                                        const_cast<char *>("out of memory"));
  RunnerOptions options;
  options.onSignal = OnSignal::Remove;
  bool noCache = false, noFallback = false, selfTest = false;
  unsigned cacheMB = options.compile.cacheBytes >> 20;

  // The shared LLVM library has a flag of this name, for link-time
  // optimisation.
  if (cl::Option *taken = cl::getRegisteredOptions().lookup("threads"))
    taken->removeArgument();
  Flags flags;
  cl::opt<std::string, true> file(cl::Positional, cl::location(options.file),
                                  cl::desc("FILE.mlir"),
                                  cl::cat(flags.category));
  flags.add(
      "problem", options.problem, "line",
      "A MIOpenDriver command or benchdnn descriptor, in place of a file");
  flags.add(
      "optimizer", options.optimizer, "name[:type,...]",
      "An optimiser's step, such as adam or sgd:64x3xf16, in place of a file");
  flags.add("entry", options.entry, "name",
            "The function to run (default: the only public one, else main)");
  flags.add(
      "constant", options.constants, "argument",
      "Treat an argument, counted from 0, as weights that are packed once");
  flags.add("schedule", options.schedule, "text",
            "Use this schedule for every convolution");
  flags.add("print-ir", options.printIR, "Print the module that is compiled");

  flags.add("target", options.target.target, "name",
            "cpu (the default), cuda, hip, vulkan, simulator or interpreter");
  flags.add("chip", options.target.chip, "name",
            "The processor to compile for, such as znver4 or sm_90a");
  flags.add("fast-math", options.target.fastMath,
            "Allow TF32 and Winograd's algorithm");
  cl::opt<int64_t> memoryLimit(
      "memory-limit", cl::value_desc("bytes"), cl::cat(flags.category),
      cl::desc(
          "Run layers tile by tile, so that the workspace is within this"));
  flags.add("threads", options.device.threads, "count",
            "Threads for CPU kernels (default: one a core)");
  flags.add("guard-pages", options.device.guardPages,
            "End each CPU buffer at an unmapped page");
  flags.add("device-lock", options.deviceLock, "file",
            "Lock this file while using the device");
  flags.add("no-fallback", noFallback,
            "Fail rather than interpret an op that the target cannot compile");
  flags.add("no-cache", noCache, "Neither read nor fill the jet cache");
  flags.add("cache-mb", cacheMB, "size", "Bound the jet cache (default: 1024)");

  flags.add("input", options.inputs, "x.npy",
            "The next argument (default: random data)");
  flags.add("output", options.outputs, "y.npy", "Where the next result goes");
  flags.add("shape", options.shapes, "0=8x64x56",
            "The extents of a dynamic argument's random data");
  flags.add("seed", options.seed, "number", "The seed of the random data");

  flags.add("verify", options.verify,
            "Compare the results with the interpreter's");
  flags.add("verify-against", options.reference, "name",
            "Verify against another function of the same type");
  flags.add("self-test", selfTest,
            "Verify every family of kernels on the target's device");
  flags.add("bench", options.bench, "Time one whole call");
  flags.add("bench-ms", options.benchMs, "ms",
            "Time for about this long (default: 200)");
  flags.add("bench-alone", options.benchAlone,
            "On CUDA, time each call after emptying L2, with no overlap");
  flags.add("explain", options.explain,
            "Describe each kernel and its schedule");
  flags.add("list-schedules", options.listSchedules,
            "Print each convolution's candidate schedules, best first");
  flags.add("problem-key", options.printKeys,
            "Print each convolution's key in the tuning database");
  flags.add("tune", options.tune,
            "Check and time the candidate schedules, and use the fastest");
  flags.add("tune-seconds", options.tuneSeconds, "seconds",
            "Tune for about this long (default: 300)");
  flags.add("tune-candidates", options.tuneCandidates, "count",
            "Try only the first candidates of each convolution");
  flags.add("tune-spread", options.tuneSpread,
            "Spread those candidates over the whole ranking");
  flags.add("tune-new", options.tuneNew,
            "Tune only the convolutions that the database lacks");
  flags.add("tuning-db", options.tuningDatabase, "path",
            "Read and add tuned schedules here (default: $CONVND_TUNING_DB)");
  flags.add("json", options.json, "Print the report as one JSON object");
  flags.add("o", options.emitPath, "path", "Where --emit writes");
  cl::opt<Format> emit(
      "emit", cl::desc("Write the kernels and their launch description"),
      cl::cat(flags.category),
      cl::values(
          clEnumValN(Format::Object, "object", "An object file and a C header"),
          clEnumValN(Format::SPIRV, "spirv", "SPIR-V for Vulkan"),
          clEnumValN(Format::WGSL, "wgsl", "WGSL for WebGPU"),
          clEnumValN(Format::MSL, "msl", "Metal source, one kernel a file"),
          clEnumValN(Format::PTX, "ptx", "PTX"),
          clEnumValN(Format::HSACO, "hsaco", "An AMD code object"),
          clEnumValN(Format::Cubin, "cubin", "A cubin, made by ptxas")));

  // LLVM's own flags stay usable, but only MLIR's are listed beside ours.
  cl::HideUnrelatedOptions(flags.category);
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  cl::AddExtraVersionPrinter(
      [](raw_ostream &os) { os << "ConvNd " CONVND_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv,
                              "ConvNd: compiles and runs convolutions\n",
                              nullptr, nullptr, "CONVND_RUNNER_FLAGS");

  if (emit.getNumOccurrences()) {
    options.target.format = emit;
    if (!cl::getRegisteredOptions()["target"]->getNumOccurrences())
      options.target.target = getUsualTarget(emit);
  }
  if (memoryLimit.getNumOccurrences())
    options.compile.memoryLimit = memoryLimit;
  options.verify |= !options.reference.empty();
  options.compile.fallBack = !noFallback;
  options.compile.cacheFolder = noCache ? "" : JetCache::getDefaultFolder();
  options.compile.cacheBytes = uint64_t(cacheMB) << 20;
  options.compile.configurePasses = [](PassManager &pm) {
    // The one way to fail is reported as a diagnostic.
    (void)applyPassManagerCLOptions(pm);
  };

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerDialects(registry);
  MLIRContext context(registry);
  return static_cast<int>(
      (selfTest ? runSelfTest : runRunner)(options, context));
}
