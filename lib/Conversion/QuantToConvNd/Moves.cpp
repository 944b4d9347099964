// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs on integers the ops that only choose among their operands' elements.
// Both casts keep the order of numbers, so they commute with a maximum too.

#include "ConvNd/Dialect/ConvNd/IR/SpatialOps.h"
#include "Uniform.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::quantized;

/// Whether a result of `op` needs no fewer casts than its operands.
static bool gathersAll(Operation *op) {
  if (auto pool = dyn_cast<PoolOp>(op))
    return pool.getKind() == PoolKind::Max;
  return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ConcatOp,
             tensor::ExpandShapeOp>(op);
}

static bool onlyChooses(Operation *op) {
  if (auto resize = dyn_cast<ResizeOp>(op))
    return resize.getKind() == ResizeKind::Nearest;
  return gathersAll(op) || isa<tensor::ExtractSliceOp>(op);
}

static SmallVector<Value> getTensorOperands(Operation *op) {
  return llvm::filter_to_vector(op->getOperands(), [](Value operand) {
    return isa<TensorType>(operand.getType());
  });
}

/// Clones `op` with `toIntegers` of each tensor that it reads.
static Value cloneOnIntegers(ImplicitLocOpBuilder &b, Operation *op,
                             quant::QuantizedType type,
                             function_ref<Value(Value)> toIntegers) {
  IRMapping mapping;
  for (Value operand : getTensorOperands(op))
    mapping.map(operand, toIntegers(operand));
  Value result = b.clone(*op, mapping)->getResult(0);
  result.setType(
      cast<ShapedType>(result.getType()).clone(getStorageType(type)));
  return result;
}

/// As `Uniform::behind`, if all elements have one scale.
static std::optional<Uniform> findPerTensor(Value floats) {
  std::optional<Uniform> source = Uniform::behind(floats);
  return source && !source->axis ? source : std::nullopt;
}

namespace {
struct SinkBelowChoice : RewritePattern {
  explicit SinkBelowChoice(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const final {
    if (!onlyChooses(op) || !isa<RankedTensorType>(op->getResult(0).getType()))
      return failure();
    quant::QuantizedType type;
    for (Value operand : getTensorOperands(op)) {
      std::optional<Uniform> source = findPerTensor(operand);
      if (!source || (type && type != source->type))
        return failure();
      type = source->type;
    }
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    Value chosen = cloneOnIntegers(b, op, type, [&](Value floats) {
      return buildIntegers(b, floats.getDefiningOp()->getOperand(0));
    });
    rewriter.replaceOp(op, buildDequantized(b, chosen, type));
    return success();
  }
};
} // namespace

static LogicalResult sinkBelowPad(tensor::PadOp op, PatternRewriter &rewriter) {
  std::optional<Uniform> source = findPerTensor(op.getSource());
  if (!source || getConstantNumber(op.getConstantPaddingValue()) != 0)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type element = getStorageType(source->type);
  Value integers = buildIntegers(b, source->tensor);
  Value padded = tensor::PadOp::create(
      b, op.getType().clone(element), integers, op.getMixedLowPad(),
      op.getMixedHighPad(),
      buildConstant(b, element, source->zeroPoints.front()));
  rewriter.replaceOp(op, buildDequantized(b, padded, source->type));
  return success();
}

/// A transpose or a broadcast.
static LogicalResult sinkBelowCopy(linalg::GenericOp op,
                                   PatternRewriter &rewriter) {
  OpOperand *copied = getCopiedOperand(op);
  std::optional<Uniform> source =
      copied ? findPerTensor(copied->get()) : std::nullopt;
  if (!source)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Elementwise copy(b, op.getDpsInits().front());
  auto element =
      copy.read(buildIntegers(b, source->tensor),
                op.getMatchingIndexingMap(copied).compose(
                    inversePermutation(op.getIndexingMapsArray().back())));
  Value integers =
      copy.build(getStorageType(source->type),
                 [&](ImplicitLocOpBuilder &) { return element(); });
  rewriter.replaceOp(op, buildDequantized(b, integers, source->type));
  return success();
}

/// Upstream folds only the other order.
static LogicalResult cancelCasts(quant::QuantizeCastOp op,
                                 PatternRewriter &rewriter) {
  std::optional<Uniform> source = Uniform::behind(op.getInput());
  if (!source || source->tensor.getType() != op.getType())
    return failure();
  rewriter.replaceOp(op, source->tensor);
  return success();
}

static LogicalResult hoistAboveChoice(quant::QuantizeCastOp op,
                                      PatternRewriter &rewriter) {
  Uniform result(op);
  Operation *choice = op.getInput().getDefiningOp();
  if (result.axis || !choice || !gathersAll(choice) || !choice->hasOneUse() ||
      !llvm::all_of(ValueRange(getTensorOperands(choice)).getTypes(),
                    llvm::IsaPred<RankedTensorType>))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value chosen = cloneOnIntegers(b, choice, result.type, [&](Value floats) {
    Type type = cast<ShapedType>(floats.getType()).clone(result.type);
    return buildIntegers(b, quant::QuantizeCastOp::create(b, type, floats));
  });
  rewriter.replaceOp(op, buildQuantized(b, chosen, result.type));
  return success();
}

void quantized::populateSinkDequantizePatterns(RewritePatternSet &patterns) {
  patterns.add<SinkBelowChoice>(patterns.getContext());
  patterns.add(sinkBelowPad).add(sinkBelowCopy);
}

void quantized::populateHoistQuantizePatterns(RewritePatternSet &patterns) {
  patterns.add(cancelCasts).add(hoistAboveChoice);
}
