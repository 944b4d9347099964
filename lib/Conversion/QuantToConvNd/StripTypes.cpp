// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Gives quantised tensors the integer types that store them.

#include "ConvNd/Conversion/QuantToConvNd/Passes.h"
#include "ConvNd/Dialect/ConvNd/Utils/Types.h"
#include "Uniform.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_STRIPQUANTTYPES
#include "ConvNd/Conversion/QuantToConvNd/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::quantized;

static bool isQuantized(Type type) {
  return isa<TensorType>(type) &&
         isa<quant::QuantizedType>(getElementTypeOrSelf(type));
}

static bool isCast(Operation *op) {
  return op && isa_and_nonnull<quant::QuantDialect>(op->getDialect());
}

/// Puts integers between the casts and the other ops. The uses that this adds
/// or leaves are of the types that their values will have.
static void separate(Operation *cast) {
  ImplicitLocOpBuilder b(cast->getLoc(), cast);
  Value operand = cast->getOperand(0), result = cast->getResult(0);
  if (isQuantized(operand.getType()) && !isCast(operand.getDefiningOp())) {
    auto type = llvm::cast<quant::QuantizedType>(getElementTypeOrSelf(operand));
    auto tensor = llvm::cast<ShapedType>(operand.getType());
    Value signless = tensor::BitcastOp::create(
        b, tensor.clone(type.getStorageType()), operand);
    cast->setOperand(0, buildQuantized(b, signless, type));
  }
  if (isQuantized(result.getType())) {
    b.setInsertionPointAfter(cast);
    result.replaceUsesWithIf(buildIntegers(b, result), [](OpOperand &use) {
      return !isCast(use.getOwner());
    });
  }
}

/// TOSA's constants and zero points are signless even where the tensors that
/// they belong to are not.
static void matchSignedness(Operation *op) {
  if (auto constant = dyn_cast<tosa::ConstOp>(op)) {
    auto values = dyn_cast<DenseIntElementsAttr>(constant.getValues());
    if (Type element = getElementTypeOrSelf(constant.getType()); values)
      constant.setValuesAttr(values.bitcast(element));
    return;
  }
  auto match = [&](OpOperand &zero, Value tensor) {
    Type type = cast<ShapedType>(zero.get().getType())
                    .clone(getElementTypeOrSelf(tensor));
    DenseIntElementsAttr values;
    if (type == zero.get().getType() ||
        !matchPattern(zero.get(), m_Constant(&values)))
      return;
    OpBuilder b(op);
    zero.set(tosa::ConstOp::create(b, op->getLoc(), type,
                                   values.bitcast(getElementTypeOrSelf(type))));
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case<tosa::Conv2DOp, tosa::Conv3DOp, tosa::DepthwiseConv2DOp,
            tosa::TransposeConv2DOp>([&](auto conv) {
        match(conv.getInputZpMutable(), conv.getInput());
        match(conv.getWeightZpMutable(), conv.getWeight());
      })
      .Case<tosa::AvgPool2dOp, tosa::RescaleOp>([&](auto map) {
        match(map.getInputZpMutable(), map.getInput());
        match(map.getOutputZpMutable(), map.getOutput());
      });
}

namespace {
struct StripQuantTypes : convnd::impl::StripQuantTypesBase<StripQuantTypes> {
  void runOnOperation() final {
    SmallVector<Operation *> casts, others;
    getOperation()->walk([&](Operation *op) {
      if (findType(op, isQuantized))
        (isCast(op) ? casts : others).push_back(op);
    });
    if (others.empty() || !llvm::all_of(others, [](Operation *op) {
          return isa_and_nonnull<func::FuncDialect, tensor::TensorDialect,
                                 tosa::TosaDialect>(op->getDialect());
        }))
      return markAllAnalysesPreserved();

    llvm::for_each(casts, separate);
    AttrTypeReplacer replacer;
    replacer.addReplacement(
        [](quant::QuantizedType type) -> Type { return getStorageType(type); });
    for (Operation *op : others) {
      replacer.replaceElementsIn(op, /*replaceAttrs=*/false,
                                 /*replaceLocs=*/false, /*replaceTypes=*/true);
      if (auto function = dyn_cast<FunctionOpInterface>(op))
        function.setType(replacer.replace(function.getFunctionType()));
    }
    llvm::for_each(others, matchSignedness);
  }
};
} // namespace
