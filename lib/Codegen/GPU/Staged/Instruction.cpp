// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Chooses what a warp multiplies at once.

#include "Instruction.h"

#include "ConvNd/Codegen/GPU/Coefficients.h"
#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

Point Instruction::getShape(tile::Operand operand) const {
  if (operand == tile::Operand::Sums)
    return {rows, columns};
  return {operand == tile::Operand::Left ? rows : columns, depth};
}

/// The target's instruction for operands of so many bytes.
static Instruction describe(const GPUTarget &target, int64_t bytes) {
  using Kind = tile::Instruction;
  const auto &chip = target.coefficients->staged;
  MatrixUnit unit = target.matrixUnit;
  if (unit == MatrixUnit::MmaSync) {
    int64_t packed = 4 / bytes;
    return {unit, Kind::MmaSync, 16,
            16,   8 * packed,    chip.mmaSyncProductsPerCycle * double(packed)};
  }
  if (unit == MatrixUnit::MFMA) {
    int64_t terms = bytes >= 4   ? 4
                    : bytes == 2 ? target.mfmaHalfTerms
                                 : target.mfmaByteTerms;
    return {unit, Kind::MFMA, 16, 16, terms, 32.0 * double(terms)};
  }
  if (unit == MatrixUnit::WMMA)
    return {unit, target.amdVersion >= 12 ? Kind::WMMA12 : Kind::WMMA, 16, 16,
            16,   double(target.matrixOperationsPerCycle) / 2};
  return {
      unit, Kind::Cooperative, 16, 16, 16, chip.cooperativeProductsPerCycle};
}

static bool fitsIn(const ZeroPoint &point, Type type) {
  if (point.view)
    return point.view->getElementType() == type;
  return type.isUnsignedInteger() ? llvm::isUInt<8>(point.literal)
                                  : llvm::isInt<8>(point.literal);
}

static llvm::Error checkTypes(const Problem &problem, const GPUTarget &target) {
  Type type = problem.input.getElementType();
  MatrixUnit unit = target.matrixUnit;
  if (unit == MatrixUnit::None)
    return illegal("the chip has none that this compiler uses");
  if (!problem.inputZeroPoint.isZero() && !fitsIn(problem.inputZeroPoint, type))
    return illegal("the input's zero point may not fit in its elements");
  if (problem.sumType.isF64() && (unit != MatrixUnit::MFMA || !type.isF64()))
    return illegal("the sums are f64");
  if (unit == MatrixUnit::MmaSync && target.computeCapability < 80 &&
      (type.isBF16() || type.isF32()))
    return illegal("Turing's tensor cores take neither bf16 nor f32");
  if (type.isF32() && unit == MatrixUnit::MmaSync && !target.allowsTF32)
    return illegal("f32 stays f32 unless fast math allows TF32");
  if (unit == MatrixUnit::Cooperative && !type.isF16() && !type.isFloat(8))
    return illegal("cooperative matrices hold f16");
  if (type.isF32() && unit == MatrixUnit::WMMA)
    return illegal("WMMA takes no f32");
  if (unit == MatrixUnit::MFMA &&
      (type.isUnsignedInteger() ||
       problem.filter.getElementType().isUnsignedInteger()))
    return illegal("MFMA takes no unsigned integers");
  return llvm::Error::success();
}

/// The type that holds every value of the operands, if the instruction does not
/// take them as they are.
static Type getWiderType(const Problem &problem, const GPUTarget &target,
                         int64_t depth) {
  Type type = problem.input.getElementType();
  Builder builder(type.getContext());
  if (type.isF16() && target.avoidsHalfMatrices)
    return builder.getF32Type();
  // A wide result would show how few bits the f8 instruction's sums keep.
  constexpr int64_t f8Terms = 32;
  if (!type.isFloat(8) || (target.computeCapability >= 89 && depth >= f8Terms &&
                           problem.output.getElementBytes() <= 2))
    return {};
  return target.avoidsHalfMatrices ? Type(builder.getBF16Type())
                                   : builder.getF16Type();
}

llvm::Expected<Instruction> Instruction::getMatrix(const Problem &problem,
                                                   const GPUTarget &target,
                                                   int64_t depth) {
  if (llvm::Error why = checkTypes(problem, target))
    return why;
  Type wider = getWiderType(problem, target, depth);
  Instruction instruction =
      describe(target, wider ? wider.getIntOrFloatBitWidth() / 8
                             : problem.input.getElementBytes());
  instruction.operandType = wider;
  return instruction;
}

Instruction Instruction::get(const Problem &problem, const GPUTarget &target,
                             int64_t depth) {
  Instruction scalar{MatrixUnit::None,
                     tile::Instruction::FMA,
                     32,
                     16,
                     1,
                     problem.sumType.isF32() ? 128.0 : 64.0,
                     problem.sumType};
  return llvm::expectedToOptional(getMatrix(problem, target, depth))
      .value_or(scalar);
}
