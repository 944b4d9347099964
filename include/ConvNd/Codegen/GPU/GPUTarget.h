// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the GPU schedules know about a device.

#ifndef CONVND_CODEGEN_GPU_GPUTARGET_H
#define CONVND_CODEGEN_GPU_GPUTARGET_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlir::convnd {

/// The matrix instructions that one warp issues.
enum class MatrixUnit { None, MmaSync, MFMA, WMMA, Cooperative };

struct GPUCoefficients;

struct GPUTarget {
  /// A chip of no vendor in particular.
  GPUTarget();

  /// The AMD chips that `get` takes, for messages.
  static std::string listAMDChips();

  /// Takes `sm_70` or later with any features, as in `sm_100a+tcgen05`; an AMD
  /// chip; a `ShaderTarget`; or "" for no vendor in particular. With 0
  /// `multiprocessors`, uses the chip's usual count.
  static std::optional<GPUTarget>
  get(StringRef chip, int64_t multiprocessors = 0, bool fastMath = false);

  bool canOverlapLaunches() const { return computeCapability >= 90; }
  bool hasAsyncCopies() const { return computeCapability >= 80; }
  bool isAMD() const { return amdVersion > 0; }

  /// NVIDIA's, times 10; 0 for other vendors.
  unsigned computeCapability = 0;
  /// The major version of AMD's instruction set; 0 for other vendors.
  unsigned amdVersion = 0;
  /// Whether code may use the instructions of this very chip, as `sm_90a` says.
  bool hasOwnInstructions = false;
  /// Whether TMA loads may feed the matrix unit, and whether that is then
  /// Hopper's `wgmma` or Blackwell's `tcgen05.mma` rather than `mma.sync`.
  bool hasTMA = false, hasWarpgroupMMA = false, hasTensorMemory = false;
  /// Whether kernels become shaders, whose buffers hold at most 2 GiB.
  bool isShader = false;
  bool allowsTF32 = false;
  MatrixUnit matrixUnit = MatrixUnit::None;
  /// The terms that an MFMA sums, of 16 bits and of 8.
  int64_t mfmaHalfTerms = 16, mfmaByteTerms = 16;
  /// Whether f16 must stay out of the matrix unit, which would take subnormal
  /// numbers for zeros.
  bool avoidsHalfMatrices = false;
  int64_t multiprocessors = 64;
  int64_t warpSize = 32;
  /// The most that one block may have. Every device has the defaults.
  int64_t maxThreads = 256, sharedBytes = 16384;
  /// A multiprocessor's peak: with 16-bit operands in its matrix unit, and in
  /// f32 without. 0 if it is not known.
  int64_t matrixOperationsPerCycle = 0, scalarOperationsPerCycle = 0;
  /// The cost models' numbers, which may be borrowed from another chip.
  const GPUCoefficients *coefficients;
};

} // namespace mlir::convnd

#endif // CONVND_CODEGEN_GPU_GPUTARGET_H
