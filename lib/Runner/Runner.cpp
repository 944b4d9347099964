// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// All that convnd-runner does, apart from reading its flags.

#include "ConvNd/Runner/Runner.h"

#include "ConvNd/Driver/Compiler/Fallback.h"
#include "ConvNd/Schedule/TuningDatabase.h"
#include "ConvNd/Support/Diagnostics.h"
#include "ConvNd/Support/Files.h"
#include "Emit.h"
#include "Inputs.h"
#include "LayerSizes.h"
#include "Report.h"
#include "Source.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/WithColor.h"

#include <chrono>

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Program;
using runtime::Result;
using runtime::Session;
using runtime::Status;

namespace {
class Stopwatch {
public:
  double getMs() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start)
        .count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

class Runner {
public:
  Runner(const RunnerOptions &options, func::FuncOp entry)
      : options(options), entry(entry) {
    report.entry = entry.getName();
    report.target = options.target.target;
    if (options.explain)
      missedFusions = collectMissedFusions(*entry.getContext());
  }

  Status list() {
    // A device's size can change the candidates, but none is needed.
    if (options.target.chip.empty())
      (void)open();
    CONVND_TRY(begin());
    llvm::MapVector<StringRef, int32_t> problems;
    for (auto [origin, layer] : llvm::enumerate(compilation->getLayers()))
      if (!layer.key.empty())
        problems.try_emplace(layer.key, origin);
    for (auto [key, origin] : problems) {
      if (options.printKeys || problems.size() > 1)
        llvm::outs() << (options.listSchedules ? "# " : "") << key << "\n";
      if (options.listSchedules)
        for (ScheduleAttr schedule : compilation->listSchedules(origin))
          llvm::outs() << schedule.str() << "\n";
    }
    return {};
  }

  Status emit() {
    CONVND_TRY(begin());
    CONVND_TRY(build());
    auto inputSizes = getInputSizes(entry, options);
    CONVND_TRY(inputSizes);
    if (options.shapes.empty() && llvm::any_of(*inputSizes, isDynamic)) {
      report.addPlan(program, nullptr);
    } else {
      chooseOpenSizes(entry, *inputSizes);
      Result<runtime::Sizes> sizes =
          runtime::Sizes::resolve(program, *inputSizes);
      CONVND_TRY(sizes);
      report.addPlan(program, &*sizes);
    }
    explain(nullptr);
    return writeProgram(program, options, report.files);
  }

  Status run(func::FuncOp reference) {
    if (options.target.target != kInterpreterTarget)
      CONVND_TRY(open());
    Result<std::vector<Array>> inputs = getInputs(entry, options);
    CONVND_TRY(inputs);
    Result<std::vector<Array>> results =
        device ? runOnDevice(*inputs) : runInterpreter(*inputs);
    CONVND_TRY(results);
    CONVND_TRY(writeResults(*results, options));
    report.files = options.outputs;
    if (!options.verify)
      return {};
    report.verdict =
        verifyResults(reference, getViews(*inputs), getViews(*results),
                      {options.target.fastMath});
    return report.verdict ? Status() : error(kDiagnosed);
  }

  Report report;

private:
  Status open() {
    auto opened = openDevice(options.target.target, options.device);
    CONVND_TRY(opened);
    device = std::move(*opened);
    report.device = device->getInfo().name;
    return {};
  }

  Status begin() {
    auto created =
        Backend::create(options.target, device ? &device->getInfo() : nullptr);
    CONVND_TRY(created);
    backend = std::move(*created);
    Result<TuningDatabase> opened =
        TuningDatabase::open(options.tuningDatabase);
    CONVND_TRY(opened);
    database = std::move(*opened);
    CompileOptions compileOptions = options.compile;
    compileOptions.singleBinary = !options.emitPath.empty();
    // The time of the interpreter would say nothing about the target.
    compileOptions.fallBack &= !options.bench && !options.tune;
    compileOptions.tuning = &database;
    if (!options.schedule.empty()) {
      entry.getContext()->loadDialect<ConvNdDialect>();
      compileOptions.schedule =
          ScheduleAttr::fromString(entry.getContext(), options.schedule);
      if (!compileOptions.schedule)
        return error("--schedule: '", options.schedule,
                     "' is not of the form family(name = 1, ...)");
    }
    Stopwatch stopwatch;
    FailureOr<std::unique_ptr<Compilation>> begun =
        Compilation::create(entry, *backend, compileOptions);
    if (failed(begun))
      return error(kDiagnosed);
    compilation = std::move(*begun);
    report.compileMs += stopwatch.getMs();
    return {};
  }

  Status build() {
    Stopwatch stopwatch;
    FailureOr<Program> built = compilation->build();
    if (failed(built))
      return error(kDiagnosed);
    program = std::move(*built);
    report.compileMs += stopwatch.getMs();
    report.jets = compilation->getStatistics().jets;
    report.jetsFromCache = compilation->getStatistics().fromDisk;
    return {};
  }

  void explain(const Session *session) {
    for (size_t i = 0; options.explain && i < compilation->getLayers().size();
         ++i)
      report.layers.push_back(Explanation::get(*compilation,
                                               static_cast<int32_t>(i), program,
                                               session, *missedFusions));
  }

  Result<std::vector<Array>> runOnDevice(ArrayRef<Array> inputs) {
    CONVND_TRY(begin());
    Execution execution(*device, inputs, entry.getResultTypes(),
                        options.deviceLock, options.benchAlone);
    if (options.tune)
      CONVND_TRY(
          tune(*compilation, execution, database, options, report.trials));
    CONVND_TRY(build());
    Stopwatch stopwatch;
    Result<std::unique_ptr<Session>> session = Session::create(
        *device, program, getInterpreterLoader(entry.getContext()));
    CONVND_TRY(session);
    report.compileMs += stopwatch.getMs();

    CONVND_TRY(execution.run(**session));
    report.addPlan(program, &(*session)->getSizes());
    explain(session->get());
    if (options.bench)
      CONVND_TRY(bench(execution, **session));
    return execution.getResults().vec();
  }

  Status bench(Execution &execution, Session &session) {
    Result<Time> time = execution.time(session, options.benchMs);
    CONVND_TRY(time);
    report.time = *time;
    // An op that has no atoms has no count, but it can still be timed.
    ScopedDiagnosticHandler silence(entry.getContext(), [](Diagnostic &) {});
    auto getFloor = [&](const std::optional<Cost> &cost, TypeRange operands) {
      return cost && !operands.empty()
                 ? Floor::get(*cost, getElementTypeOrSelf(operands[0]),
                              *backend, device->getInfo())
                 : std::nullopt;
    };
    report.cost = getCost(entry, getViews(execution.getInputs()));
    std::optional<Floor> floor =
        getFloor(report.cost, entry.getArgumentTypes());
    if (floor)
      report.floorUs = floor->us;

    for (auto [origin, explanation] : llvm::enumerate(report.layers)) {
      if (report.layers.size() > 1)
        time = execution.time(session, options.benchMs / 4, origin);
      CONVND_TRY(time);
      explanation.medianUs = time->medianUs;
      const Layer &layer = compilation->getLayers()[origin];
      explanation.floor =
          report.layers.size() == 1
              ? floor
              : getFloor(getCost(layer, session.getSizes()),
                         getMembers(layer).front()->getOperandTypes());
    }
    return {};
  }

  Result<std::vector<Array>> runInterpreter(ArrayRef<Array> inputs) {
    Stopwatch stopwatch;
    FailureOr<std::vector<OwnedArray>> computed =
        interpret(entry, getViews(inputs));
    if (failed(computed))
      return error(kDiagnosed);
    if (double us = stopwatch.getMs() * 1e3; options.bench)
      report.time = {us, us};
    report.workspaceBytes = report.persistentBytes = 0;
    std::vector<Array> results;
    for (auto [array, type] :
         llvm::zip_equal(*computed, entry.getResultTypes())) {
      Result<Array> result = Array::allocate(
          getElementTypeOrSelf(type), {array.shape.begin(), array.shape.end()});
      CONVND_TRY(result);
      llvm::copy(array.bytes, result->data());
      results.push_back(*result);
    }
    return results;
  }

  const RunnerOptions &options;
  func::FuncOp entry;
  std::unique_ptr<runtime::Device> device;
  std::unique_ptr<Backend> backend;
  TuningDatabase database;
  std::unique_ptr<Compilation> compilation;
  std::shared_ptr<const MissedFusions> missedFusions;
  Program program;
};
} // namespace

static bool needsRun(const RunnerOptions &options) {
  return options.verify || options.bench || options.tune ||
         !options.inputs.empty() || !options.outputs.empty();
}

static Status checkFlags(const RunnerOptions &options) {
  if (options.target.format.has_value() == options.emitPath.empty())
    return error("--emit and -o go together");
  if (options.target.format && needsRun(options))
    return error("--emit runs nothing, so it takes no --verify, --bench, "
                 "--tune, --input or --output");
  if (options.tune && (!options.schedule.empty() ||
                       options.target.target == kInterpreterTarget))
    return error(
        "--tune has nothing to choose with --schedule or the interpreter");
  if (options.listSchedules || options.printKeys) {
    if (options.json)
      return error("--list-schedules and --problem-key print lines, so they "
                   "take no --json");
    if (options.target.target == kInterpreterTarget)
      return error("the interpreter has no schedules");
  }
  if (!options.inputs.empty() && !options.shapes.empty())
    return error("--input gives the shapes, so it takes no --shape");
  if (options.benchMs <= 0 || options.benchMs > 1e5 ||
      std::isnan(options.benchMs))
    return error("--bench-ms must be above 0 and at most 100000");
  if (options.benchAlone && options.target.target != "cuda")
    return error("--bench-alone is for --target=cuda");
  return {};
}

static Result<ExitStatus> run(const RunnerOptions &options,
                              const std::shared_ptr<llvm::SourceMgr> &files,
                              MLIRContext &context) {
  CONVND_TRY(checkFlags(options));
  Result<LoadedModule> source = LoadedModule::load(options, files, context);
  CONVND_TRY(source);
  raw_ostream &os = options.emitPath == "-" ? llvm::errs() : llvm::outs();
  if (options.printIR)
    (options.json ? llvm::errs() : os) << *source->module << "\n";

  Runner runner(options, source->entry);
  if (options.listSchedules || options.printKeys) {
    CONVND_TRY(runner.list());
    return ExitStatus::Success;
  }
  if (options.printIR && !needsRun(options) && !options.target.format &&
      !options.json && !options.explain)
    return ExitStatus::Success;
  CONVND_TRY(options.target.format ? runner.emit()
                                   : runner.run(source->reference));
  const Report &report = runner.report;
  options.json ? report.printJSON(os) : report.print(os);
  if (!report.verdict || report.verdict->passed())
    return ExitStatus::Success;
  llvm::WithColor::error() << "verification failed: "
                           << report.verdict->mismatch << "\n";
  return ExitStatus::Mismatch;
}

ExitStatus convnd::runRunner(const RunnerOptions &options,
                             MLIRContext &context) {
  auto files = std::make_shared<llvm::SourceMgr>();
  SourceMgrDiagnosticHandler diagnostics(*files, &context);
  ScopedDiagnosticHandler brief(&context, [&](Diagnostic &diagnostic) {
    return printIfLong(diagnostic, files->getNumBuffers()
                                       ? files->getMemoryBuffer(1)->getBuffer()
                                       : "");
  });
  context.printOpOnDiagnostic(false);
  Result<ExitStatus> status = run(options, files, context);
  if (std::error_code code = takeError(llvm::outs()))
    status = error("cannot write to standard output: ", code.message());
  if (!status.failed())
    return *status;
  if (status.status().message() != kDiagnosed)
    llvm::WithColor::error() << abbreviate(status.status().message()) << "\n";
  return ExitStatus::BadInput;
}

FailureOr<std::string> convnd::getReport(const RunnerOptions &options,
                                         func::FuncOp entry) {
  Runner runner(options, entry);
  Status status = checkFlags(options);
  if (!status.failed())
    status = options.target.format ? runner.emit() : runner.run(entry);
  if (status.failed() && status.message() != kDiagnosed)
    emitError(UnknownLoc::get(entry.getContext()), status.message());
  if (status.failed())
    return failure();
  std::string json;
  llvm::raw_string_ostream os(json);
  runner.report.printJSON(os);
  return json;
}
