// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for compiling with ConvNd.

#include "ConvNd-c/Compiler.h"

#include "ConvNd-c/Registration.h"
#include "ConvNd/Driver/Compiler/Compiler.h"
#include "ConvNd/Driver/Compiler/Fallback.h"
#include "ConvNd/Driver/Compiler/JetCache.h"
#include "ConvNd/Driver/Compiler/Listing.h"
#include "ConvNd/Schedule/TuningDatabase.h"
#include "ConvNd/Support/Diagnostics.h"
#include "Interruption.h"
#include "Source.h"
#include "mlir/CAPI/IR.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Status;

namespace {
struct Options {
  Status add(StringRef option) {
    auto [name, value] = option.split('=');
    if (name == "entry")
      entry = value;
    else if (name == "target")
      target.target = value;
    else if (name == "chip")
      target.chip = value;
    else if (name == "tuning-db")
      tuningDatabase = value;
    else if (option == "fast-math")
      target.fastMath = true;
    else if (option == "no-cache")
      cacheFolder.clear();
    else if (int64_t bytes = 0;
             name == "memory-limit" && !value.getAsInteger(10, bytes))
      memoryLimit = bytes;
    else if (name != "constant" ||
             value.getAsInteger(10, constants.emplace_back()))
      return error("unknown option '", option, "'");
    return {};
  }

  std::string entry, tuningDatabase, cacheFolder = JetCache::getDefaultFolder();
  TargetOptions target;
  std::vector<unsigned> constants;
  std::optional<int64_t> memoryLimit;
};
} // namespace

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  convndRegisterDialects(::wrap(&registry));
  return registry;
}

static void send(const ConvNdReceiver &receiver, const Twine &name,
                 const Twine &text) {
  if (receiver.receive)
    receiver.receive(name.str().c_str(), text.str().c_str(), receiver.userData);
}

Source::Source() : context(getRegistry(), MLIRContext::Threading::DISABLED) {
  context.setThreadPool(threads);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    std::string place;
    llvm::raw_string_ostream(place) << diagnostic.getLocation();
    place = abbreviate(place);
    std::string text = abbreviate(diagnostic.str());
    // A fault may repeat in each layer of a model.
    constexpr size_t kEnoughErrorBytes = 2000;
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      send(remarks, place, text);
    else if (errors.size() < kEnoughErrorBytes)
      errors += (errors.empty() ? "" : "\n") + place + ": " + text;
  });
}

LogicalResult Source::parse(StringRef text) {
  module = parseModule(llvm::MemoryBuffer::getMemBufferCopy(text, "source"),
                       std::make_shared<llvm::SourceMgr>(), context);
  return success(!!module);
}

Status Source::takeErrors(StringRef prefix) {
  return error(prefix.str(), std::exchange(errors, ""));
}

static FailureOr<runtime::Program>
build(func::FuncOp entry, const Backend &backend, CompileOptions options,
      const ConvNdReceiver &stages, const Interruption &interruption) {
  if (stages.receive) {
    entry.getContext()->disableMultithreading();
    options.cacheFolder.clear();
  }
  options.configurePasses = [&](PassManager &pm) {
    interruption.watch(pm);
    if (stages.receive)
      listStages(pm,
                 [&](StringRef pass, StringRef ir) { send(stages, pass, ir); });
  };
  FailureOr<std::unique_ptr<Compilation>> compilation =
      Compilation::create(entry, backend, std::move(options));
  if (failed(compilation))
    return failure();
  return (*compilation)->build();
}

static SessionResult compile(const ConvNdRequest &request) {
  constexpr StringLiteral kFailure = "cannot compile: ";
  Options options;
  for (const char *const *list = request.options; list && *list; ++list)
    CONVND_TRY(options.add(*list));
  runtime::Result<std::shared_ptr<SharedDevice>> device =
      request.device ? request.device->shared
                     : openSharedDevice(options.target.target);
  CONVND_TRY(device);
  options.target.target = (*device)->target;

  auto source = std::make_shared<Source>();
  llvm::SaveAndRestore listen(source->remarks, request.remarks);
  if (failed(source->parse({request.source, request.sourceBytes})))
    return source->takeErrors(kFailure);
  FailureOr<func::FuncOp> entry = findEntry(*source->module, options.entry);
  if (failed(entry) || failed(markConstants(*entry, options.constants)))
    return source->takeErrors(kFailure);
  if (options.target.target == kInterpreter)
    return createInterpreterSession(*device, source, *entry);

  auto database = TuningDatabase::open(options.tuningDatabase);
  CONVND_TRY(database);
  auto backend = Backend::create(options.target, &(*device)->device->getInfo());
  if (backend.failed())
    return error(kFailure.str(), backend.status().message());
  CompileOptions compileOptions;
  compileOptions.cacheFolder = options.cacheFolder;
  compileOptions.tuning = &*database;
  compileOptions.memoryLimit = options.memoryLimit;
  FailureOr<runtime::Program> program;
  Interruption interruption;
  CONVND_TRY(interruption.run([&] {
    program =
        build(*entry, **backend, compileOptions, request.stages, interruption);
  }));
  if (failed(program))
    return source->takeErrors(kFailure);

  // The context and its threads are kept only for the interpreter.
  runtime::Loader loadMLIR;
  if (llvm::any_of(program->binaries, [](const runtime::Binary &binary) {
        return binary.format == runtime::Binary::Format::MLIR;
      }))
    loadMLIR = [source](const runtime::Binary &binary, runtime::Device &on) {
      return getInterpreterLoader(&source->context)(binary, on);
    };
  return createProgramSession(*device, std::move(*program), loadMLIR);
}

ConvNdError *convndCompileRequest(const ConvNdRequest *request,
                                  ConvNdSession **session) {
  return release(compile(*request), session);
}

ConvNdError *convndCompile(const char *source, size_t sourceBytes,
                           const char *const *options,
                           ConvNdSession **session) {
  return release(compile({source, sourceBytes, options, nullptr, {}, {}}),
                 session);
}

ConvNdError *convndListCode(const ConvNdSession *session,
                            ConvNdReceiver receiver) {
  const runtime::Program *program = session->getProgram();
  if (!program)
    return nullptr;
  for (const runtime::Binary &binary : program->binaries) {
    runtime::Result<Listing> listing = listCode(binary, program->chip);
    if (listing.failed())
      return convnd::wrap(listing.status());
    send(receiver, listing->format, listing->text);
  }
  return nullptr;
}

ConvNdError *convndTransform(const char *source, size_t sourceBytes,
                             const char *pipeline, ConvNdReceiver receiver) {
  static std::once_flag once;
  std::call_once(once, registerAllPasses);
  convndRegisterPasses();

  Source parsed;
  PassManager pm(&parsed.context, ModuleOp::getOperationName(),
                 PassManager::Nesting::Implicit);
  std::string text;
  llvm::raw_string_ostream os(text);
  if (failed(parsePassPipeline(pipeline, pm, os)))
    return convnd::wrap(error("cannot read the pipeline: ", abbreviate(text)));
  Interruption interruption;
  interruption.watch(pm);
  bool isDone = false;
  if (Status status = interruption.run([&] {
        isDone = succeeded(parsed.parse({source, sourceBytes})) &&
                 succeeded(pm.run(*parsed.module));
      });
      status.failed())
    return convnd::wrap(status);
  if (!isDone)
    return convnd::wrap(parsed.takeErrors("cannot transform: "));
  parsed.module->print(os);
  send(receiver, "module", text);
  return nullptr;
}
