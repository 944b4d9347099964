// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Decides which elementwise ops to merge, with each other and into GEMMs.

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Analysis/Cost.h"
#include "ConvNd/Dialect/ConvNd/Utils/BufferLimit.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "ConvNd/Dialect/ConvNd/Utils/Rewrite.h"
#include "ConvNd/Transforms/Passes.h"
#include "Epilogue.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Remarks.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_FUSE
#include "ConvNd/Transforms/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

/// What a dynamic extent is taken to be.
static constexpr int64_t kDynamicExtent = 32;
/// The operations that CPUs and GPUs alike do in the time of moving one byte.
/// It is low since a division or a root counts as one, like an addition.
static constexpr double kOperationsPerByte = 2.5;
/// The bytes that they move in the time of starting one kernel.
static constexpr double kBytesPerLaunch = 1 << 16;
/// A longer body takes longer to compile, and moves hardly any less data.
static constexpr size_t kMaxBodySize = 1024;
/// Each reader weighs all the others, so more would take quadratic time. What
/// so many share is hardly worth computing again in each.
static constexpr unsigned kMaxReaders = 32;

static double countElements(ArrayRef<int64_t> shape) {
  double count = 1;
  for (int64_t extent : shape)
    count *= static_cast<double>(ShapedType::isStatic(extent) ? extent
                                                              : kDynamicExtent);
  return count;
}

static double countBytes(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type ? countElements(type.getShape()) *
                    double(getElementBytes(type.getElementType()))
              : 0;
}

/// Whether merging the producer of `operand` into its user saves time.
static bool paysToFuse(OpOperand *operand) {
  auto producer = operand->get().getDefiningOp<linalg::GenericOp>();
  auto consumer = dyn_cast<linalg::GenericOp>(operand->getOwner());
  // The others are constants.
  if (!producer || !consumer)
    return true;
  if (!isPointwise(producer) || producer->getBlock() != consumer->getBlock() ||
      !fitsOneKernel(producer, consumer, operand->get()))
    return false;
  if (llvm::hasSingleElement(*producer.getBody()))
    return true;
  if (producer.getBody()->getOperations().size() +
              consumer.getBody()->getOperations().size() >
          kMaxBodySize ||
      llvm::hasNItemsOrMore(producer->getUses(), kMaxReaders + 1))
    return false;

  // The producer only goes away if all its readers take it in.
  DenseSet<std::pair<Operation *, AffineMap>> readers;
  // Reductions over the same loops will share a kernel.
  DenseSet<std::pair<const void *, AffineMap>> kernels;
  DenseSet<std::pair<const void *, Value>> operands;
  double evaluations = 0, readAnyway = 0;
  for (OpOperand &use : producer->getUses()) {
    if (!linalg::areElementwiseOpsFusable(&use))
      return false;
    // Equal operands must become one first, or each would get its own copy of
    // the producer, and a chain of such ops would double at every step.
    auto reader = cast<linalg::GenericOp>(use.getOwner());
    AffineMap map = reader.getMatchingIndexingMap(&use);
    if (!readers.insert({reader, map}).second)
      return false;
    const void *kernel = reader.getNumReductionLoops()
                             ? reader.getIteratorTypes().getAsOpaquePointer()
                             : reader.getOperation();
    if (kernels.insert({kernel, map}).second)
      evaluations += countElements(reader.getStaticLoopRanges());
    for (Value input : producer.getInputs())
      if (llvm::is_contained(reader.getInputs(), input) &&
          operands.insert({kernel, input}).second)
        readAnyway += countBytes(input);
  }
  double elements = countElements(producer.getStaticLoopRanges());
  if (readers.size() == 1 && evaluations <= elements)
    return true;
  std::optional<Cost> cost = getCost(producer, kDynamicExtent);
  // A gather's index arithmetic is not in the count, and must not be repeated.
  if (!cost || producer.hasIndexSemantics())
    return false;

  // Each reader then loads the producer's operands in place of its result.
  double written = countBytes(operand->get());
  double read = cost->bytes - written;
  double savedBytes = cost->bytes +
                      static_cast<double>(kernels.size()) * (written - read) +
                      readAnyway;
  if (readers.size() == 1)
    savedBytes += kBytesPerLaunch;
  double addedOperations = cost->operations * (evaluations / elements - 1);
  return addedOperations < kOperationsPerByte * savedBytes;
}

/// Whether `op` makes bytes of a GEMM's sums. Were it merged into an op that
/// joins another GEMM, as a residual sum does, the sums would be stored.
static bool requantizes(linalg::GenericOp op) {
  return getElementTypeOrSelf(op->getResult(0)).isInteger(8) &&
         llvm::any_of(op.getInputs(), [](Value input) {
           return isPrivateGemmResult(input) &&
                  getElementTypeOrSelf(input).isInteger(32);
         });
}

/// Leaves the ops that could still join an epilogue in one piece: neither
/// repeated in several readers nor merged into a reduction or a gather.
static bool keepsEpilogues(OpOperand *operand) {
  auto producer = operand->get().getDefiningOp<linalg::GenericOp>();
  auto consumer = dyn_cast<linalg::GenericOp>(operand->getOwner());
  if (!producer || !consumer)
    return true;
  bool isFree = llvm::hasSingleElement(*producer.getBody()) &&
                llvm::none_of(producer.getInputs(), isPrivateGemmResult);
  return (isFree ||
          (llvm::all_equal(producer->getUsers()) && canBeEpilogue(producer) &&
           canBeEpilogue(consumer) && !requantizes(producer))) &&
         paysToFuse(operand);
}

/// Whether `op` only repeats elements, or fills.
static bool isBroadcast(linalg::GenericOp op) {
  return op && isPointwise(op) && llvm::hasSingleElement(*op.getBody()) &&
         llvm::none_of(ArrayRef(op.getIndexingMapsArray()).drop_back(),
                       [](AffineMap map) { return map.isPermutation(); });
}

/// Whether `operand` is a reshape that parts a GEMM from its epilogue.
static bool blocksEpilogue(OpOperand *operand) {
  Operation *reshape = operand->get().getDefiningOp();
  auto consumer = dyn_cast<linalg::GenericOp>(operand->getOwner());
  // A reshape that moved past a broadcast would be moved back.
  return consumer && canBeEpilogue(consumer) && !isBroadcast(consumer) &&
         llvm::none_of(consumer.getInputs(), isPrivateGemmResult) &&
         isa_and_nonnull<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
             reshape) &&
         reshape->hasOneUse() && isPrivateGemmResult(reshape->getOperand(0));
}

/// Whether `operand` reshapes a broadcast or a fill, which a reader could
/// absorb if it were built in the new shape. No reshape of the result may
/// remain, for another user or for a group of dimensions that cannot be
/// collapsed: that one would ask for the old shape again.
static bool hidesBroadcast(OpOperand *operand) {
  auto producer = operand->get().getDefiningOp<linalg::GenericOp>();
  if (!isBroadcast(producer) || !producer->hasOneUse())
    return false;
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(operand->getOwner());
  if (!collapse)
    return isa<tensor::ExpandShapeOp>(operand->getOwner());
  SmallVector<AffineMap> maps = producer.getIndexingMapsArray();
  if (!llvm::all_of(maps,
                    [](AffineMap map) { return map.isProjectedPermutation(); }))
    return false;
  SmallVector<ReassociationIndices> loops = collapse.getReassociationIndices();
  for (ReassociationIndices &group : loops)
    for (int64_t &dim : group)
      dim = maps.back().getDimPosition(dim);
  return linalg::areDimSequencesPreserved(maps, loops);
}

/// Takes a prologue that costs less than storing its result: plain arithmetic
/// on more than a cache holds.
static LogicalResult fuseCheapPrologue(ImplicitGemmOp gemm,
                                       PatternRewriter &rewriter) {
  constexpr double cachedBytes = 16 << 20;
  constexpr size_t mostOps = 8;
  auto op = gemm.getInput().getDefiningOp<linalg::GenericOp>();
  if (!op || op.getBody()->getOperations().size() > mostOps ||
      !llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
        return isa<arith::ArithDialect>(inner.getDialect());
      }))
    return failure();
  // A filter gradient sums along the outermost dimension, and its kernel runs
  // no prologue.
  if (countBytes(gemm.getInput()) <= cachedBytes ||
      gemm.getLayout().getInput().getDims().front().role == Role::c())
    return failure();
  return fusePrologue(gemm, rewriter);
}

/// Upstream turns a splat operand into a scalar constant of its element type,
/// although `arith` allows only signless ones.
static LogicalResult makeSignless(arith::ConstantOp op,
                                  PatternRewriter &rewriter) {
  auto type = dyn_cast<IntegerType>(op.getType());
  if (!type || type.isSignless())
    return failure();
  Value bits = arith::ConstantOp::create(
      rewriter, op.getLoc(),
      rewriter.getIntegerAttr(rewriter.getIntegerType(type.getWidth()),
                              cast<IntegerAttr>(op.getValue()).getValue()));
  rewriter.replaceOpWithNewOp<UnrealizedConversionCastOp>(op, type, bits);
  return success();
}

static void populateCleanupPatterns(RewritePatternSet &patterns) {
  patterns.add(makeSignless);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  tensor::populateFoldTensorEmptyPatterns(patterns);
  tensor::DimOp::getCanonicalizationPatterns(patterns, patterns.getContext());
  linalg::populateMoveInitOperandsToInputPattern(patterns);
}

/// Says why each neighbour of `gemm` has stayed an op of its own.
static void remarkOnNeighbours(ImplicitGemmOp gemm, StringRef category,
                               OpOrder &order) {
  auto report = [&](linalg::GenericOp op, StringRef role, Obstacle obstacle) {
    if (obstacle)
      remark::missed(op.getLoc(),
                     remark::RemarkOpts::name(role).category(category))
          << remark::reason("{0}", obstacle);
  };
  if (auto op = gemm.getInput().getDefiningOp<linalg::GenericOp>())
    report(op, "prologue", findPrologueObstacle(op, gemm));
  for (OpOperand &use : gemm->getUses()) {
    auto op = dyn_cast<linalg::GenericOp>(use.getOwner());
    if (op && op.getNumReductionLoops())
      report(op, "combiner", findCombinerObstacle(op, gemm, order));
    else if (op)
      report(op, "epilogue", findFurtherResultObstacle(op, use, order));
  }
}

namespace {
/// A fusion that has to know which of two ops comes first.
struct OrderedFusion : OpRewritePattern<linalg::GenericOp> {
  using Fusion = LogicalResult (*)(linalg::GenericOp, PatternRewriter &,
                                   OpOrder &);

  OrderedFusion(MLIRContext *context, Fusion fusion, OpOrder &order)
      : OpRewritePattern(context), fusion(fusion), order(order) {}

  LogicalResult matchAndRewrite(linalg::GenericOp op,
                                PatternRewriter &rewriter) const final {
    return fusion(op, rewriter, order);
  }

  Fusion fusion;
  OpOrder &order;
};

struct FusePass : convnd::impl::FuseBase<FusePass> {
  void runOnOperation() override {
    RewritePatternSet epilogues(&getContext()), rest(&getContext());
    populateFuseEpiloguePatterns(epilogues);
    linalg::populateElementwiseOpsFusionPatterns(epilogues, keepsEpilogues);
    auto movesReshape = [](OpOperand *operand) {
      return blocksEpilogue(operand) || hidesBroadcast(operand);
    };
    linalg::populateFoldReshapeOpsByExpansionPatterns(epilogues, movesReshape);
    linalg::populateFoldReshapeOpsByCollapsingPatterns(epilogues, movesReshape);
    linalg::populateElementwiseOpsFusionPatterns(rest, paysToFuse);

    // Broadcasts must reach their readers before these become epilogues.
    RewritePatternSet chains(&getContext());
    linalg::populateElementwiseOpsFusionPatterns(chains, keepsEpilogues);

    // What still has a kernel of its own then joins a GEMM. A further result
    // costs a store, and a prologue costs more time for each operation.
    RewritePatternSet cheap(&getContext()), results(&getContext()),
        combiners(&getContext()), shared(&getContext()),
        prologues(&getContext());
    OpOrder order(&getContext());
    cheap.add(fuseCheapPrologue);
    results.add<OrderedFusion>(&getContext(), fuseFurtherResult, order);

    combiners.add<OrderedFusion>(&getContext(), fuseCombiners, order);
    linalg::populateElementwiseOpsFusionPatterns(combiners, paysToFuse);

    shared.add<OrderedFusion>(&getContext(), fuseSharedReads, order);
    prologues.add(fusePrologue);
    for (RewritePatternSet *patterns :
         {&chains, &epilogues, &rest, &cheap, &results, &combiners, &shared,
          &prologues}) {
      populateCleanupPatterns(*patterns);
      GreedyRewriteConfig config;
      // The last op of a chain that shares a read must join first.
      config.setUseTopDownTraversal(patterns != &shared);
      // The driver would move constants without telling its listener.
      if (llvm::is_contained({&results, &combiners, &shared}, patterns))
        config.setListener(&order).enableConstantCSE(false);
      if (failed(applyBounded(getOperation(), std::move(*patterns), config)))
        return signalPassFailure();
    }
    if (!getContext().getRemarkEngine())
      return;
    OpOrder finalOrder(&getContext());
    getOperation()->walk([&](ImplicitGemmOp op) {
      remarkOnNeighbours(op, getArgument(), finalOrder);
    });
  }
};
} // namespace
