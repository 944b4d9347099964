// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for compiling with ConvNd.

#include "ConvNd-c/Compiler.h"

#include "ConvNd-c/Registration.h"
#include "ConvNd/Driver/Compiler/Compiler.h"
#include "ConvNd/Driver/Compiler/Fallback.h"
#include "ConvNd/Driver/Compiler/Listing.h"
#include "ConvNd/Schedule/TuningDatabase.h"
#include "ConvNd/Support/Diagnostics.h"
#include "Interruption.h"
#include "Options.h"
#include "Source.h"
#include "mlir/CAPI/IR.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Status;

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  convndRegisterDialects(::wrap(&registry));
  return registry;
}

void convnd::send(const ConvNdReceiver &receiver, const Twine &name,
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
    bool hasPlace = !isa<UnknownLoc>(diagnostic.getLocation());
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      send(remarks, place, text);
    else if (errors.size() < kEnoughErrorBytes)
      errors +=
          (errors.empty() ? "" : "\n") + (hasPlace ? place + ": " : "") + text;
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

FailureOr<func::FuncOp> Source::load(const ConvNdRequest &request,
                                     const RunnerOptions &options) {
  if (failed(parse({request.source, request.sourceBytes})))
    return failure();
  FailureOr<func::FuncOp> entry = findEntry(*module, options.entry);
  if (failed(entry) || failed(markConstants(*entry, options.constants)))
    return failure();
  return entry;
}

SessionResult convnd::createSession(std::shared_ptr<SharedDevice> device,
                                    runtime::Program program,
                                    const Backend &backend,
                                    std::map<std::string, std::string> tuned,
                                    std::shared_ptr<Source> source) {
  // The context and its threads are kept only for the interpreter.
  runtime::Loader loadMLIR;
  if (llvm::any_of(program.binaries, [](const runtime::Binary &binary) {
        return binary.format == runtime::Binary::Format::MLIR;
      }))
    loadMLIR = [source =
                    source ? std::move(source) : std::make_shared<Source>()](
                   const runtime::Binary &binary, runtime::Device &on) {
      return getInterpreterLoader(&source->context)(binary, on);
    };
  SessionResult session =
      createProgramSession(std::move(device), std::move(program), loadMLIR);
  CONVND_TRY(session);
  (*session)->features = llvm::join(backend.getFeatures(), " ");
  (*session)->tuned = std::move(tuned);
  return session;
}

static FailureOr<runtime::Program>
build(func::FuncOp entry, const Backend &backend, CompileOptions options,
      const ConvNdReceiver &stages, Interruption &interruption,
      std::map<std::string, std::string> &tuned) {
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
  options.onJet = interruption.followJets();
  FailureOr<std::unique_ptr<Compilation>> compilation =
      Compilation::create(entry, backend, std::move(options));
  if (failed(compilation))
    return failure();
  for (auto [i, layer] : llvm::enumerate((*compilation)->getLayers()))
    if (layer.source == ScheduleSource::Tuning)
      tuned[layer.key] =
          (*compilation)->getSchedule(static_cast<int32_t>(i)).str();
  return (*compilation)->build();
}

static SessionResult compile(const ConvNdRequest &request) {
  constexpr StringLiteral kFailure = "cannot compile: ";
  RunnerOptions options;
  auto device = openRequest(request, options);
  CONVND_TRY(device);

  auto source = std::make_shared<Source>();
  llvm::SaveAndRestore listen(source->remarks, request.remarks);
  FailureOr<func::FuncOp> entry = source->load(request, options);
  if (failed(entry))
    return source->takeErrors(kFailure);
  if (options.target.target == kInterpreter)
    return createInterpreterSession(*device, source, *entry);

  auto database = TuningDatabase::open(options.tuningDatabase);
  CONVND_TRY(database);
  auto backend = Backend::create(options.target, &(*device)->device->getInfo());
  if (backend.failed())
    return error(kFailure.str(), backend.status().message());
  options.compile.tuning = &*database;
  FailureOr<runtime::Program> program;
  std::map<std::string, std::string> tuned;
  Interruption interruption;
  CONVND_TRY(interruption.run([&] {
    program = build(*entry, **backend, options.compile, request.stages,
                    interruption, tuned);
  }));
  if (failed(program))
    return source->takeErrors(kFailure);
  return createSession(*device, std::move(*program), **backend,
                       std::move(tuned), source);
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

void convndListTuned(const ConvNdSession *session, ConvNdReceiver receiver) {
  for (const auto &[key, schedule] : session->tuned)
    send(receiver, key, schedule);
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
