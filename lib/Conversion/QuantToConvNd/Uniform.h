// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Quantised tensors: their parameters, and the integers that store them.

#ifndef CONVND_LIB_CONVERSION_QUANTTOCONVND_UNIFORM_H
#define CONVND_LIB_CONVERSION_QUANTTOCONVND_UNIFORM_H

#include "ConvNd/Dialect/ConvNd/Utils/Expr.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"

namespace mlir::convnd::quantized {

/// A tensor whose integer `q` stands for `(q - zeroPoint) * scale`.
struct Uniform {
  /// `tensor` must have a type that `isSupported`.
  explicit Uniform(Value tensor);
  static bool isSupported(Type type);

  /// The operand of the `quant.dcast` that gives `floats`, if one does.
  static std::optional<Uniform> behind(Value floats);

  bool isBytes() const { return type.getStorageTypeIntegralWidth() == 8; }
  /// The float type that a cast computes in.
  Type getComputeType() const;

  Value tensor;
  quant::QuantizedType type;
  /// One of each for the tensor, or for each slice along `axis`.
  SmallVector<double> scales, zeroPoints;
  std::optional<unsigned> axis;
};

/// The integer type of the elements, which is unsigned if `type` is.
IntegerType getStorageType(quant::QuantizedType type);

/// Views a quantised tensor as its integers, and the reverse.
Value buildIntegers(ImplicitLocOpBuilder &b, Value quantized);
Value buildQuantized(ImplicitLocOpBuilder &b, Value integers,
                     quant::QuantizedType type);

/// Returns the floats that `integers` stand for, by a `quant.dcast`.
Value buildDequantized(ImplicitLocOpBuilder &b, Value integers,
                       quant::QuantizedType type);

/// Returns a constant tensor of rank 1.
Value buildVector(ImplicitLocOpBuilder &b, ArrayRef<double> numbers, Type type);

/// Gathers the operands of an elementwise generic, and then builds it.
class Elementwise {
public:
  /// Gives an operand's element within the body.
  using Reader = std::function<Expr()>;

  /// The loops are the dimensions of `like`.
  Elementwise(ImplicitLocOpBuilder &b, Value like);

  AffineMap getIdentity() const;
  Reader read(Value tensor, AffineMap map);
  /// Reads a number of `type` for each slice along `axis` of a tensor that
  /// `map` indexes. Numbers that are all equal become a literal.
  Reader read(ArrayRef<double> numbers, Type type, std::optional<unsigned> axis,
              AffineMap map);
  Value build(Type elementType,
              function_ref<Value(ImplicitLocOpBuilder &)> element);

private:
  ImplicitLocOpBuilder &b;
  Value like;
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  /// Set while `build` runs.
  ImplicitLocOpBuilder *body = nullptr;
  ValueRange arguments;
};

/// Converts a signed or unsigned element.
inline Expr convert(const Expr &element, Type type) {
  return {element.getBuilder(), buildCast(element.getBuilder(), element, type)};
}

// Convolution.cpp

/// Makes a convolution of two dequantised tensors an integer one.
void populateConvolutionPatterns(RewritePatternSet &patterns);

// Moves.cpp

/// Moves a `quant.dcast` below the ops that only choose among elements.
void populateSinkDequantizePatterns(RewritePatternSet &patterns);
/// Moves a `quant.qcast` above them, towards the op that computes its floats.
void populateHoistQuantizePatterns(RewritePatternSet &patterns);

// Quantize.cpp

/// Replaces the cast, and the sums and clamps that lead to it, by a generic.
void lowerQuantize(quant::QuantizeCastOp op, RewriterBase &rewriter);

// Dequantize.cpp

/// Replaces the cast by arithmetic in the ops that read it.
void lowerDequantize(quant::DequantizeCastOp op, RewriterBase &rewriter);

} // namespace mlir::convnd::quantized

#endif // CONVND_LIB_CONVERSION_QUANTTOCONVND_UNIFORM_H
