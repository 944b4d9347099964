// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Finds the fastest schedule of each convolution by measuring candidates.

#include "Tuner.h"

#include "ConvNd/Schedule/TuningDatabase.h"
#include "Inputs.h"
#include "LoneLayer.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <chrono>
#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;
using runtime::Status;

using Clock = std::chrono::steady_clock;

/// The multiply-adds that the interpreter spends on checking one candidate.
static constexpr double kCheckBudget = 4e6;

/// Keeps `count` candidates: the first ones, or those whose ranks grow
/// geometrically from the first to the last.
static void thin(SmallVector<ScheduleAttr> &candidates, size_t count,
                 bool spread) {
  for (size_t i = 1, rank = 0; spread && i < count; ++i) {
    double place =
        std::pow(double(candidates.size()), double(i) / double(count - 1));
    rank = std::max<size_t>(rank + 1, std::lround(place) - 1);
    candidates[i] = candidates[rank];
  }
  candidates.truncate(count);
}

namespace {
/// Tries schedules on one layer of a compilation.
class Tuner {
public:
  Tuner(Compilation &compilation, int32_t origin, Execution &execution,
        const RunnerOptions &options)
      : compilation(compilation), origin(origin), execution(execution),
        options(options), context(compilation.getEntry().getContext()) {}

  /// Gives the fastest candidate. `proceed` is asked before each.
  Result<ScheduleAttr>
  run(const std::string &key, ArrayRef<ScheduleAttr> candidates,
      Clock::time_point deadline, function_ref<Status()> proceed,
      TuningDatabase &database, std::vector<Trial> &trials) {
    raw_ostream &log = options.onTrial ? llvm::nulls() : llvm::errs();
    log << "tuning " << key << "\n";
    ScheduleAttr best;
    double bestUs = 0;
    size_t batch = context->getNumThreads();
    for (auto [i, schedule] : llvm::enumerate(candidates)) {
      CONVND_TRY(proceed());
      if (best && Clock::now() > deadline)
        break;
      if (i % batch == 0)
        compilation.precompile(origin,
                               candidates.drop_front(i).take_front(batch));
      compilation.setSchedule(origin, schedule);
      Result<Time> time = measure();
      const Trial &trial = trials.emplace_back(
          Trial{key, schedule.str(), time.status().message(),
                time.failed() ? Time() : *time});
      log << llvm::formatv(
          "  {0}/{1} {2}: {3}\n", i + 1, candidates.size(), trial.schedule,
          time.failed() ? trial.error
                        : llvm::formatv("{0:F2} us", time->medianUs).str());
      // A fault can leave the device unusable; earlier trials still count.
      if (time.failed() && execution.getDevice().synchronize().failed())
        return error("the schedule ", trial.schedule,
                     " stopped the device: ", trial.error);
      if (time.failed() || (best && time->medianUs >= bestUs))
        continue;
      best = schedule;
      bestUs = time->medianUs;
      CONVND_TRY(database.record(key, trial.schedule, bestUs));
    }
    if (!best)
      return error("no candidate schedule works for ", key);
    return best;
  }

private:
  Result<Time> measure() {
    std::string cause;
    ScopedDiagnosticHandler capture(context, [&](Diagnostic &diagnostic) {
      if (cause.empty() &&
          diagnostic.getSeverity() == DiagnosticSeverity::Error)
        cause = diagnostic.str();
    });
    FailureOr<runtime::Program> program = compilation.build();
    if (failed(program))
      return error("does not compile: ", cause);
    auto session = runtime::Session::create(execution.getDevice(), *program);
    CONVND_TRY(session);
    CONVND_TRY(execution.run(**session));

    // Many schedules add in the same order, and so give the same bits.
    llvm::hash_code bits = 0;
    for (const Array &result : execution.getResults())
      bits = llvm::hash_combine(
          bits, llvm::xxh3_64bits(StringRef(result.data(), result.bytes)));
    if (!llvm::is_contained(verified, bits)) {
      FailureOr<Verdict> verdict =
          verifyResults(compilation.getEntry(), getViews(execution.getInputs()),
                        getViews(execution.getResults()),
                        {options.target.fastMath, kCheckBudget});
      if (failed(verdict))
        return error("cannot be checked: ", cause);
      if (!verdict->passed())
        return error("is wrong: ", verdict->mismatch);
      verified.push_back(bits);
    }
    return execution.time(**session, options.benchMs, origin);
  }

  Compilation &compilation;
  int32_t origin;
  Execution &execution;
  const RunnerOptions &options;
  MLIRContext *context;
  SmallVector<llvm::hash_code> verified;
};
} // namespace

/// The sizes of the call that is tuned for, if its layers are best tuned alone.
static std::optional<runtime::Sizes> findNetworkSizes(Compilation &compilation,
                                                      const Execution &call) {
  auto isConvolution = [](const Layer &layer) { return !layer.key.empty(); };
  if (llvm::count_if(compilation.getLayers(), isConvolution) == 1)
    return std::nullopt;
  // Each trial reports its own errors.
  ScopedDiagnosticHandler silence(compilation.getEntry().getContext(),
                                  [](Diagnostic &) {});
  FailureOr<runtime::Program> program = compilation.build();
  if (failed(program))
    return std::nullopt;
  Result<runtime::Sizes> sizes =
      runtime::Sizes::resolve(*program, getInputSizes(call.getInputs()));
  return sizes.failed() ? std::nullopt : std::optional(*sizes);
}

Status convnd::tune(Compilation &compilation, Execution &execution,
                    TuningDatabase &database, const RunnerOptions &options,
                    std::vector<Trial> &trials) {
  llvm::MapVector<StringRef, SmallVector<int32_t>> problems;
  for (auto [origin, layer] : llvm::enumerate(compilation.getLayers()))
    if (!layer.key.empty() && layer.source != ScheduleSource::Program &&
        (!options.tuneNew || layer.source != ScheduleSource::Tuning))
      problems[layer.key].push_back(static_cast<int32_t>(origin));

  Clock::time_point end =
      Clock::now() + std::chrono::seconds(options.tuneSeconds);
  size_t done = 0;
  auto proceed = [&] {
    return options.onTrial ? options.onTrial(done, problems.size()) : Status();
  };
  std::optional<runtime::Sizes> sizes;
  // The first of the ops that share a problem stands for all.
  for (const auto &[key, origins] : problems) {
    SmallVector<ScheduleAttr> candidates =
        compilation.listSchedules(origins[0]);
    if (options.tuneCandidates && candidates.size() > options.tuneCandidates)
      thin(candidates, options.tuneCandidates, options.tuneSpread);
    std::unique_ptr<LoneLayer> lone;
    if (!sizes)
      sizes = findNetworkSizes(compilation, execution);
    if (sizes)
      lone = LoneLayer::create(compilation, origins[0], *sizes,
                               execution.getDevice(), options);
    // Trials in place build other programs, whose sizes are numbered anew.
    if (!lone)
      sizes.reset();
    Tuner tuner = lone ? Tuner(*lone->compilation, lone->origin,
                               *lone->execution, options)
                       : Tuner(compilation, origins[0], execution, options);
    // Each problem gets an equal share of the time that is left.
    auto share =
        (end - Clock::now()) / static_cast<int64_t>(problems.size() - done);
    Result<ScheduleAttr> best = tuner.run(
        key.str(), candidates, Clock::now() + share, proceed, database, trials);
    CONVND_TRY(best);
    for (int32_t origin : origins)
      compilation.setSchedule(origin, *best);
    ++done;
  }
  return {};
}
