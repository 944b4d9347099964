// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for registering ConvNd and compiling with it.

#include "ConvNd-c/Compiler.h"

#include "ConvNd-c/Registration.h"
#include "ConvNd/Compiler/Compiler.h"
#include "ConvNd/Compiler/Fallback.h"
#include "ConvNd/Compiler/JetCache.h"
#include "ConvNd/Pipelines/Register.h"
#include "ConvNd/Tuning/TuningDatabase.h"
#include "Handles.h"
#include "mlir/CAPI/IR.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"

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
    else if (name != "constant" ||
             value.getAsInteger(10, constants.emplace_back()))
      return error("unknown option '", option, "'");
    return {};
  }

  std::string entry, cacheFolder = JetCache::getDefaultFolder(),
                     tuningDatabase = TuningDatabase::getDefaultPath();
  TargetOptions target;
  std::vector<unsigned> constants;
};
} // namespace

static FailureOr<runtime::Program>
compileSource(StringRef source, MLIRContext &context, const Backend &backend,
              const Options &options, const TuningDatabase &database) {
  OwningOpRef<ModuleOp> module =
      parseModule(llvm::MemoryBuffer::getMemBufferCopy(source, "source"),
                  std::make_shared<llvm::SourceMgr>(), context);
  if (!module)
    return failure();
  FailureOr<func::FuncOp> entry = findEntry(*module, options.entry);
  if (failed(entry) || failed(markConstants(*entry, options.constants)))
    return failure();
  CompileOptions compileOptions;
  compileOptions.cacheFolder = options.cacheFolder;
  compileOptions.tuning = &database;
  FailureOr<std::unique_ptr<Compilation>> compilation =
      Compilation::create(*entry, backend, compileOptions);
  if (failed(compilation))
    return failure();
  return (*compilation)->build();
}

static Status compile(StringRef source, const char *const *list,
                      ConvNdSession &self) {
  Options options;
  for (; list && *list; ++list)
    CONVND_TRY(options.add(*list));
  auto database = TuningDatabase::open(options.tuningDatabase);
  CONVND_TRY(database);
  auto device = openDevice(options.target.target, {});
  CONVND_TRY(device);
  self.device = std::move(*device);
  auto backend = Backend::create(options.target, &self.device->getInfo());
  CONVND_TRY(backend);

  DialectRegistry registry;
  convndRegisterDialects(::wrap(&registry));
  auto context = std::make_shared<MLIRContext>(registry);
  context->printOpOnDiagnostic(false);
  std::string errors;
  ScopedDiagnosticHandler collect(context.get(), [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      llvm::raw_string_ostream(errors)
          << (errors.empty() ? "" : "\n") << diagnostic.getLocation() << ": "
          << diagnostic;
  });
  FailureOr<runtime::Program> program =
      compileSource(source, *context, **backend, options, *database);
  if (failed(program))
    return error("cannot compile: ", errors);
  self.program = std::move(*program);
  // The context and its threads are kept only for the interpreter.
  if (llvm::any_of(self.program.binaries, [](const runtime::Binary &binary) {
        return binary.format == runtime::Binary::Format::MLIR;
      }))
    self.compiler = context;
  return self.start(getInterpreterLoader(context.get()));
}

ConvNdError *convndCompile(const char *source, size_t sourceBytes,
                           const char *const *options,
                           ConvNdSession **session) {
  return createSession(session, [&](ConvNdSession &self) {
    return compile({source, sourceBytes}, options, self);
  });
}

void convndRegisterDialects(MlirDialectRegistry registry) {
  registerAllDialects(*unwrap(registry));
  registerAllExtensions(*unwrap(registry));
  registerDialects(*unwrap(registry));
}

void convndRegisterPasses() {
  static std::once_flag once;
  std::call_once(once, registerPassesAndPipelines);
}
