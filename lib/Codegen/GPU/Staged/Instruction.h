// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Chooses what a warp multiplies at once.

#ifndef CONVND_LIB_CODEGEN_GPU_STAGED_INSTRUCTION_H
#define CONVND_LIB_CODEGEN_GPU_STAGED_INSTRUCTION_H

#include "../Schedule.h"
#include "../SharedTile.h"

namespace mlir::convnd::gpugen::staged {

/// `sums[rows, columns] += left[rows, depth] * right[columns, depth]`.
struct Instruction {
  /// The target's matrix instruction for the problem, or why there is none. f8
  /// stays f8 only in steps of enough `depth`.
  static llvm::Expected<Instruction>
  getMatrix(const Problem &problem, const GPUTarget &target, int64_t depth);
  /// That instruction, or else a tile of scalar multiply-adds.
  static Instruction get(const Problem &problem, const GPUTarget &target,
                         int64_t depth);

  int64_t getThreads() const { return tile::getNumThreads(kind); }
  Point getShape(tile::Operand operand) const;
  tile::FragmentType getType(tile::Operand operand, Type element) const {
    return tile::FragmentType::get(kind, operand, getShape(operand), element);
  }

  MatrixUnit unit;
  tile::Instruction kind;
  int64_t rows, columns, depth;
  /// What a multiprocessor sustains.
  double productsPerCycle;
  /// The type that operands are widened to; null if they are taken as they are.
  Type operandType = {};
};

} // namespace mlir::convnd::gpugen::staged

#endif // CONVND_LIB_CODEGEN_GPU_STAGED_INSTRUCTION_H
