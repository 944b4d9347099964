// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rewrites the ops that upstream's lowering to ROCDL would handle badly.

#include "ConvNd/Target/ROCDL/Passes.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/TargetParser/TargetParser.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_PREPAREROCDL
#include "ConvNd/Target/ROCDL/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;

/// Whether 32-bit offsets reach all of a buffer in global memory.
static bool fitsDescriptor(MemRefType type) {
  return !type.getMemorySpace() && type.getRank() == 1 &&
         type.hasStaticShape() && type.getElementType().isIntOrFloat() &&
         type.getNumElements() * type.getElementTypeBitWidth() / 8 < INT32_MAX;
}

/// A buffer load gives zeros past its descriptor's end, without a branch.
static Value emitBufferLoad(ImplicitLocOpBuilder &builder,
                            vector::MaskedLoadOp op, Value mask) {
  Value end = arith::ConstantIntOp::create(
      builder, op.getMemRefType().getNumElements(), /*width=*/32);
  Value index =
      arith::IndexCastOp::create(builder, end.getType(), op.getIndices()[0]);
  index = arith::SelectOp::create(builder, mask, index, end);
  Value loaded = amdgpu::RawBufferLoadOp::create(
      builder, op.getType(), op.getBase(), index, /*boundsCheck=*/true,
      IntegerAttr(), Value());
  if (matchPattern(op.getPassThru(), m_Zero()) ||
      matchPattern(op.getPassThru(), m_PosZeroFloat()))
    return loaded;
  return arith::SelectOp::create(builder, mask, loaded, op.getPassThru());
}

/// Upstream builds descriptors for gfx9 to gfx12 alone.
static bool hasDescriptors(Operation *op) {
  auto module = op->getParentOfType<gpu::GPUModuleOp>();
  auto target = dyn_cast_if_present<ROCDL::ROCDLTargetAttr>(
      module && module.getTargetsAttr() ? module.getTargetsAttr()[0] : nullptr);
  if (!target)
    return true;
  llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(target.getChip());
  return isa.Major >= 9 &&
         std::pair(isa.Major, isa.Minor) <= std::pair(12U, 0U);
}

static Value emitGuardedLoad(ImplicitLocOpBuilder &builder,
                             vector::MaskedLoadOp op, Value mask) {
  auto load = [&](OpBuilder &, Location) {
    Value loaded = vector::LoadOp::create(
        builder, op.getVectorType(), op.getBase(), op.getIndices(),
        /*nontemporal=*/false, llvm::MaybeAlign(op.getAlignment().value_or(0)));
    scf::YieldOp::create(builder, loaded);
  };
  auto skip = [&](OpBuilder &, Location) {
    scf::YieldOp::create(builder, op.getPassThru());
  };
  return scf::IfOp::create(builder, mask, load, skip).getResult(0);
}

static LogicalResult lowerUniformLoad(vector::MaskedLoadOp op,
                                      PatternRewriter &rewriter) {
  auto mask = op.getMask().getDefiningOp<vector::BroadcastOp>();
  if (!mask || !mask.getSourceType().isInteger(1))
    return failure();
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  auto emit = fitsDescriptor(op.getMemRefType()) && hasDescriptors(op)
                  ? emitBufferLoad
                  : emitGuardedLoad;
  rewriter.replaceOp(op, emit(builder, op, mask.getSource()));
  return success();
}

template <typename OpT>
static LogicalResult callIntrinsic(OpT op, PatternRewriter &rewriter) {
  StringAttr name =
      rewriter.getStringAttr("llvm." + op->getName().stripDialect());
  rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(op, op.getType(), name,
                                                     op->getOperands());
  return success();
}

/// Once a pipeline is unrolled, LLVM sinks its matrix instructions to the
/// stores of their results, and spills the operands of every step.
static void keepLoopRolled(gpu::BarrierOp barrier) {
  auto loop = barrier->getParentOfType<scf::ForOp>();
  if (!loop)
    return;
  MLIRContext *context = loop.getContext();
  auto never = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, never, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

namespace {
struct PrepareROCDL : convnd::impl::PrepareROCDLBase<PrepareROCDL> {
  void runOnOperation() final {
    RewritePatternSet patterns(&getContext());
    patterns.add(lowerUniformLoad);
    patterns.add(callIntrinsic<math::FloorOp>).add(callIntrinsic<math::CeilOp>);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    getOperation()->walk(keepLoopRolled);
  }
};
} // namespace
