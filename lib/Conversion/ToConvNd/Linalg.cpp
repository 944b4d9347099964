// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The pass that turns linalg convolutions and pools into convnd ops.

#include "Linalg.h"

#include "ConvNd/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_LINALGTOCONVND
#include "ConvNd/Conversion/ToConvNd/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

Value convnd::asTensor(ImplicitLocOpBuilder &b, Value operand) {
  if (!isa<MemRefType>(operand.getType()))
    return operand;
  return bufferization::ToTensorOp::create(
      b, memref::getTensorTypeFromMemRefType(operand.getType()), operand,
      /*restrict=*/true);
}

OpOperand *convnd::getInput(linalg::LinalgOp op, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner() != op.getBlock())
    return nullptr;
  OpOperand *operand = op.getMatchingOpOperand(argument);
  return op.isDpsInput(operand) ? operand : nullptr;
}

Operation *convnd::getCombiner(linalg::LinalgOp op) {
  Block *body = op.getBlock();
  Operation *combiner = body->getTerminator()->getOperand(0).getDefiningOp();
  Value running = body->getArguments().back();
  return combiner && combiner->getNumOperands() == 2 && running.hasOneUse() &&
                 *running.user_begin() == combiner
             ? combiner
             : nullptr;
}

Value convnd::accumulate(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                         Value update) {
  Value init = asTensor(b, op.getDpsInits()[0]);
  auto type = cast<RankedTensorType>(init.getType());
  AffineMap identity = b.getMultiDimIdentityMap(type.getRank());
  Operation *combiner = getCombiner(op);
  std::optional<double> start = getUniformNumber(init);
  if ((isa<arith::AddFOp, arith::AddIOp>(combiner) && start == 0) ||
      (isa<arith::MaximumFOp>(combiner) &&
       start == -std::numeric_limits<double>::infinity()))
    return update;
  return buildMapped(
      b, buildEmpty(b, type, tensor::getMixedSizes(b, b.getLoc(), init)),
      {init, update}, {identity, identity},
      [&](ImplicitLocOpBuilder &body, ValueRange args) {
        Operation *copy = body.clone(*combiner);
        copy->setOperands(args);
        return copy->getResult(0);
      });
}

/// Whether `op` reads an operand, or the patches in it, through a window.
static bool slides(linalg::LinalgOp op) {
  auto hasWindow = [](linalg::LinalgOp reader) {
    return reader &&
           llvm::any_of(reader.getIndexingMapsArray(), [](AffineMap map) {
             return !map.isProjectedPermutation(/*allowZeroInResults=*/true);
           });
  };
  return hasWindow(op) || llvm::any_of(op.getDpsInputs(), [&](Value input) {
           auto gather = input.getDefiningOp<linalg::LinalgOp>();
           return hasWindow(gather) && getCopiedOperand(gather);
         });
}

static FailureOr<Value> importLinalg(ImplicitLocOpBuilder &b,
                                     linalg::LinalgOp op, bool forKernels) {
  // A pool's second input only gives the size of the window.
  bool isPool = op.getNumDpsInputs() == 2 &&
                !op.payloadUsesValueFromOperand(op.getDpsInputOperand(1));
  if (isPool && forKernels &&
      !isa_and_nonnull<arith::MaximumFOp>(getCombiner(op)))
    return failure();
  FailureOr<Value> result =
      isPool ? importPool(b, op) : importConvolution(b, op, forKernels);
  if (succeeded(result) && op.hasPureBufferSemantics())
    bufferization::MaterializeInDestinationOp::create(
        b, Type(), *result, op.getDpsInits()[0], /*restrict=*/false,
        /*writable=*/true);
  return result;
}

namespace {
struct LinalgToConvNd : convnd::impl::LinalgToConvNdBase<LinalgToConvNd> {
  using Base::Base;

  bool isCandidate(linalg::LinalgOp op) {
    if (op.getNumDpsInits() != 1 || op.getNumReductionLoops() == 0)
      return false;
    return forKernels ? op.hasPureTensorSemantics() : slides(op);
  }

  void runOnOperation() final {
    bool changed = false;
    getOperation()->walk([&](linalg::LinalgOp op) {
      auto build = [&](ImplicitLocOpBuilder &b) {
        return importLinalg(b, op, forKernels);
      };
      if (isCandidate(op))
        changed |= succeeded(tryImport(op, build, /*isQuiet=*/forKernels));
    });
    if (!changed)
      return;

    RewritePatternSet patterns(&getContext());
    populateFoldIntoConvPatterns(patterns);
    populateFoldRoundingPatterns(patterns);
    ConvOp::getCanonicalizationPatterns(patterns, &getContext());
    tensor::DimOp::getCanonicalizationPatterns(patterns, &getContext());
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
