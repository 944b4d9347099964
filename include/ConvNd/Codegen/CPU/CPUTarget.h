// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the CPU schedules know about a processor.

#ifndef CONVND_CODEGEN_CPU_CPUTARGET_H
#define CONVND_CODEGEN_CPU_CPUTARGET_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>

namespace mlir::convnd {

struct CPUCoefficients;

struct CPUTarget {
  /// Looks up one of LLVM's x86-64 or AArch64 processors; "" is the host.
  /// Features may follow, as in `native+portable`.
  static llvm::Expected<CPUTarget> get(StringRef chip);
  /// Reports an unknown chip at `loc`.
  static FailureOr<CPUTarget> get(StringRef chip, Location loc);

  bool hasByteDot() const { return hasVNNI || hasSignedDot; }

  /// What an llvm::TargetMachine for this processor is made from.
  std::string triple, chip, features;

  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  int64_t l1Bytes = 32 << 10;
  int64_t l2Bytes = 256 << 10;
  /// Of the machine, not of a run: schedules must not vary with thread count.
  int64_t cores = 8;
  bool hasFMA = false;
  /// Masked loads and stores cost no more than plain ones.
  bool hasMasks = false;
  /// Four 8-bit products are summed into 32 bits by one instruction.
  bool hasVNNI = false;
  /// The same on Arm: of signed bytes (`sdot`), and of unsigned by signed ones
  /// (`usdot`).
  bool hasSignedDot = false, hasMixedDot = false;
  /// Two products of bf16 are summed into an f32 by one instruction, and that
  /// is to be used in place of two multiply-adds.
  bool hasBF16Dot = false, prefersBF16Dot = false;
  /// Intel's tile instructions, and whether calls of an emulator replace them.
  bool hasAMX = false, emulatesAMX = false;
  /// Those of the most similar chip that has been measured.
  const CPUCoefficients *coefficients = nullptr;
};

} // namespace mlir::convnd

#endif // CONVND_CODEGEN_CPU_CPUTARGET_H
