// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Asks the CPU's cost model about given schedules and pairs.

#include "ConvNd/Codegen/CPU/Predict.h"

#include "ConvNd/Codegen/CPU/Coefficients.h"
#include "Pair/Bands.h"
#include "Planning/CostModel.h"
#include "Selection.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

llvm::Expected<SmallVector<double>>
convnd::predictTimes(ImplicitGemmOp op, ArrayRef<ScheduleAttr> schedules,
                     const CPUTarget &target) {
  SmallVector<double> times;
  for (ScheduleAttr schedule : schedules) {
    bool fastMath = schedule.getFamily() == kWinograd;
    auto ranked = rankSchedules(op, schedule, {target, fastMath});
    if (!ranked)
      return ranked.takeError();
    times.push_back(ranked->empty() ? 0 : ranked->front().cycles);
  }
  return times;
}

llvm::Error convnd::checkPair(ImplicitGemmOp leader,
                              ArrayRef<Operation *> followers,
                              const CPUTarget &target) {
  return Bands::get(leader, followers, {}, target).takeError();
}

static double predictBest(ImplicitGemmOp op, const Setting &setting) {
  auto ranked = llvm::expectedToOptional(rankSchedules(op, {}, setting));
  return ranked ? ranked->front().cycles : INFINITY;
}

double convnd::predictPairGain(ImplicitGemmOp leader,
                               ArrayRef<Operation *> followers,
                               const CPUTarget &target, bool fastMath) {
  // The cost model cannot tell a smaller gain from a loss.
  constexpr double margin = 0.03;
  Setting alone{target, fastMath};
  auto second = dyn_cast<ImplicitGemmOp>(followers.front());
  ScratchEmitter scratch(leader);
  Layer first(scratch, leader, alone);
  CostModel model(first.geometry);
  double saved = model.getRoundTripCycles(target);
  // Most layers are bound by arithmetic and cannot gain, which spares the slow
  // search for their schedules.
  double peak = model.getPeakCycles(target);
  if (second)
    peak +=
        CostModel(Layer(scratch, second, alone).geometry).getPeakCycles(target);
  if (saved <= margin * peak)
    return 0;

  // A pair pays for its saving with halo rows that are computed twice, and with
  // smaller tiles.
  Bands bands = llvm::cantFail(Bands::get(leader, followers, {}, target));
  double apart = predictBest(leader, alone),
         together = predictBest(leader, {target, fastMath, bands.leader});
  if (second) {
    apart += predictBest(second, alone);
    together += predictBest(second, {target, fastMath, bands.follower});
  }
  saved += double(followers.size()) * target.coefficients->core.kernelEntry;
  return saved + apart - together * (1 + margin);
}
