// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Schedules each implicit_gemm and replaces it by CPU kernels.

#include "Conv/Kernel.h"
#include "Linalg/LinalgNest.h"
#include "Planning/CostModel.h"
#include "Planning/Search.h"
#include "Rewrite.h"

#include "ConvNd/Codegen/CPU/Passes.h"
#include "ConvNd/Codegen/CPU/Schedule.h"
#include "ConvNd/Codegen/Common/ScheduleParameters.h"
#include "ConvNd/Codegen/Common/Unfuse.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_GEMMTOAFFINE
#include "ConvNd/Codegen/CPU/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

static llvm::Expected<SmallVector<Plan, 0>> findPlans(const Geometry &geometry,
                                                      ScheduleAttr attribute,
                                                      const CPUTarget &target,
                                                      bool fastMath) {
  llvm::Expected<ScheduleRequest> request = parseRequest(attribute, geometry);
  if (!request)
    return request.takeError();
  return findPlans(geometry, target, fastMath, *request);
}

/// Whether staging runs the prologue: each choice that `request` leaves. A
/// given tile is all of a schedule, in which no `prologue` means 0.
static SmallVector<bool, 2> listPrologueChoices(ImplicitGemmOp op,
                                                ScheduleAttr request) {
  if (!op.getPrologue() || !isSafeOnIdleLanes(*op.getPrologue()))
    return {false};

  if (request && (request.lookup("prologue") || hasTile(request)))
    return {request.lookup("prologue") == 1};
  return {false, true};
}

/// The schedules that agree with `request`, best first.
static llvm::Expected<SmallVector<ScheduleAttr>>
findSchedules(ImplicitGemmOp op, ScheduleAttr request, const CPUTarget &target,
              bool fastMath) {
  if (op.hasEmptyResult())
    return SmallVector<ScheduleAttr>();
  SmallVector<std::pair<double, ScheduleAttr>> timed;
  for (bool keepsPrologue : listPrologueChoices(op, request)) {
    ScratchEmitter emitter(op);
    ImplicitGemmOp kernel = unfuse(emitter, op, {keepsPrologue});
    Geometry geometry = describeGeometry(describeNest(emitter, kernel), kernel);
    auto plans = findPlans(geometry, request, target, fastMath);
    if (!plans && timed.empty())
      return plans.takeError();
    if (llvm::errorToBool(plans.takeError()))
      continue;
    CostModel model(geometry);
    double before =
        op.getPrologue() && !keepsPrologue
            ? model.getMapCycles(countInstructions(*op.getPrologue()), target)
            : 0;
    for (const Plan &plan : *plans)
      timed.emplace_back(before + model.getCycles(plan),
                         toAttribute(plan, geometry, op.getContext()));
  }
  llvm::stable_sort(timed, llvm::less_first());
  return llvm::to_vector_of<ScheduleAttr>(llvm::make_second_range(timed));
}

SmallVector<ScheduleAttr> convnd::listCPUSchedules(ImplicitGemmOp op,
                                                   const CPUTarget &target,
                                                   bool fastMath) {
  return llvm::cantFail(findSchedules(op, {}, target, fastMath));
}

llvm::Expected<ScheduleAttr>
convnd::completeCPUSchedule(ImplicitGemmOp op, ScheduleAttr request,
                            const CPUTarget &target, bool fastMath) {
  auto found = findSchedules(op, request, target, fastMath);
  if (!found)
    return found.takeError();
  return found->empty() ? ScheduleAttr() : found->front();
}

/// Calls `use` with the best plan for the op's schedule.
static LogicalResult
withPlan(Emitter &emitter, ImplicitGemmOp op, const CPUTarget &target,
         bool fastMath, function_ref<void(const Plan &, const Nest &)> use) {
  Nest nest = describeNest(emitter, op);
  Geometry geometry = describeGeometry(nest, op);
  auto plans = findPlans(geometry, op.getScheduleAttr(), target, fastMath);
  if (!plans)
    return reportIllegal(op.getLoc(), op.getScheduleAttr(), plans.takeError());
  use(plans->front(), nest);
  return success();
}

LogicalResult convnd::rewriteForCPU(ImplicitGemmOp op, const CPUTarget &target,
                                    bool fastMath) {
  if (failed(Problem::check(op)))
    return failure();
  if (op.isRewritten())
    return success();
  if (op.getPrologue() && !op.hasEmptyResult()) {
    auto best = completeCPUSchedule(op, op.getScheduleAttr(), target, fastMath);
    if (!best)
      return reportIllegal(op.getLoc(), op.getScheduleAttr(), best.takeError());
    op.setScheduleAttr(*best);
  }
  Fusion kept{!op.hasEmptyResult() &&
              listPrologueChoices(op, op.getScheduleAttr()).front()};
  replaceGemm(op, [&](Emitter &emitter) { return unfuse(emitter, op, kept); });
  if (op.hasEmptyResult()) {
    op.erase();
    return success();
  }
  replaceGemm(op, [&](Emitter &emitter) {
    return describeProblem(emitter, op).build(emitter, op);
  });
  LogicalResult result = success();
  replaceGemm(op, [&](Emitter &emitter) {
    Idx parts = 0;
    result = withPlan(
        emitter, op, target, fastMath, [&](const Plan &plan, const Nest &nest) {
          op.setScheduleAttr(
              toAttribute(plan, *plan.geometry, op.getContext()));
          // A part without a pass would not write its sums.
          if (plan.split > 1)
            parts = minOf(product(countPasses(plan, nest)), plan.split)
                        .assume(1, plan.split);
        });
    return splitReduction(emitter, op, parts);
  });
  return result;
}

static LogicalResult lower(ImplicitGemmOp op, const CPUTarget &target,
                           bool fastMath) {
  if (op.getUnfolding() || op.hasCombiner())
    return op.emitOpError("has been rewritten for a GPU");
  Emitter emitter(op);
  bool fits = true;
  auto emit = [&](const Plan &plan, const Nest &nest) {
    fits = (plan.split > 1) == nest.problem.partials.has_value();
    if (fits)
      (plan.winograd ? emitWinograd : emitDirect)(emitter, plan, nest);
  };
  if (failed(withPlan(emitter, op, target, fastMath, emit)))
    return failure();
  return fits ? success()
              : op.emitOpError("was rewritten for another schedule");
}

namespace {
struct GemmToAffine : convnd::impl::GemmToAffineBase<GemmToAffine> {
  using Base::Base;

  void runOnOperation() final {
    FailureOr<CPUTarget> target =
        CPUTarget::get(chip, getOperation()->getLoc());
    if (failed(target))
      return signalPassFailure();
    WalkResult rewritten =
        getOperation()->walk([&](ImplicitGemmOp op) -> WalkResult {
          return success(!op.hasPureBufferSemantics() ||
                         succeeded(rewriteForCPU(op, *target, fastMath)));
        });
    if (rewritten.wasInterrupted())
      return signalPassFailure();
    getOperation()->walk([&](ImplicitGemmOp op) {
      if (!op.hasPureBufferSemantics())
        return;
      if (failed(lower(op, *target, fastMath)))
        return signalPassFailure();
      op.erase();
    });
    lowerReduceOps(getOperation(), *target);
    getOperation()->walk([&](Operation *op) {
      if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
        shortenRounding(op, *target);
    });
  }
};
} // namespace
