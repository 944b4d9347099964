// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What is known about a convolution at compile time, as a list of dimensions.

#ifndef CONVND_LIB_CODEGEN_CPU_PLANNING_GEOMETRY_H
#define CONVND_LIB_CODEGEN_CPU_PLANNING_GEOMETRY_H

#include "ConvNd/Dialect/ConvNd/IR/WindowAxis.h"
#include "mlir/IR/BuiltinTypeInterfaces.h"

#include <numeric>
#include <optional>
#include <string>

namespace mlir::convnd::cpu {

/// The dimensions are g, k, then an output and a tap dimension for each axis.
/// The batch is an axis with one tap; the last axis, c, has one output.
using Dim = unsigned;
constexpr Dim kGroupDim = 0, kChannelDim = 1;
constexpr Dim getOutputDim(unsigned axis) { return 2 + 2 * axis; }
constexpr Dim getTapDim(unsigned axis) { return 3 + 2 * axis; }
constexpr unsigned getAxisOf(Dim dim) { return dim / 2 - 1; }
constexpr bool isOutputDim(Dim dim) { return dim >= 2 && dim % 2 == 0; }
constexpr bool isTapDim(Dim dim) { return dim >= 2 && dim % 2 == 1; }

/// An integer for each dimension of the nest.
using PerDim = SmallVector<int64_t, 14>;
using Dims = SmallVector<Dim, 8>;

/// A stride that is only known at run time is this plus its dimension's depth
/// in the layout, so that strides always sort from innermost to outermost.
constexpr int64_t kUnknownStride = int64_t(1) << 52;
constexpr bool isKnownStride(int64_t stride) { return stride < kUnknownStride; }

/// Output `q*phases + p` belongs to phase `p`. Within a phase, steps of the
/// output and tap dimensions move through the input as in a dense convolution.
struct AxisGeometry {
  WindowAxis window;
  int64_t input, outputs, taps;
  /// Whether any window reaches outside the input.
  bool padded;

  int64_t getPhases() const { return getPeriod(window.stride); }
  int64_t getTapPeriod() const { return getPeriod(window.dilation); }
  int64_t getOutputStep() const { return getStep(window.stride); }
  int64_t getTapStep() const { return getStep(window.dilation); }

  /// Whether positions reach elements through more than an offset.
  bool isMapped() const {
    return window.inputRepeat > 1 ||
           (padded && window.mode != PaddingMode::Constant);
  }

private:
  int64_t getPeriod(int64_t distance) const {
    return window.inputDilation / std::gcd(distance, window.inputDilation);
  }
  int64_t getStep(int64_t distance) const {
    return distance / std::gcd(distance, window.inputDilation);
  }
};

/// A layer's share of one task of a pair. That is one index of each axis before
/// `axis`, some rows along it, and all of the dimensions after it.
struct BandGeometry {
  /// The operand that the task keeps on its stack, for the other layer.
  enum class Kept { None, Input, Result };

  /// The rows that cover any band in whole blocks, if there is such a number.
  std::optional<int64_t> getTile(int64_t block) const {
    if (step % block == 0 && first % block == 0)
      return llvm::alignTo(rows, block);
    // Neighbouring tasks may compute the same rows, but not store them.
    if (kept == Kept::Result)
      return llvm::alignTo(rows + block - 1, block);
    return std::nullopt;
  }

  unsigned axis;
  /// Band `i` needs `rows` rows, from `first + i * step` on.
  int64_t rows, step, first;
  /// Of the tensor between the layers.
  int64_t rowBytes;
  Kept kept;
  /// For the leader, whose schedule names it: the follower's rows in a band.
  std::optional<int64_t> size;
};

struct Geometry {
  SmallVector<AxisGeometry> axes;
  SmallVector<std::string> names;
  /// Outputs and taps count those of the longest phase. Any may be dynamic.
  PerDim extents;
  /// Magnitudes, in elements. An axis's input stride is on its output
  /// dimension.
  PerDim inputStrides, filterStrides, resultStrides;
  int64_t inputBytes, filterBytes, resultBytes, sumBytes;

  bool isInteger;
  /// The operand can be multiplied as it is stored.
  bool inputIsReady, filterIsReady;
  /// The operand, less its zero point, is sure to fit in 16 bits.
  bool fitsHalfWords;
  /// Products can be unsigned by signed bytes, if the input is offset.
  bool fitsBytes;
  bool inputIsUnsigned, inputHasZeroPoint;
  /// Products can be pairs of bf16.
  bool fitsBF16Pairs;
  bool paddingIsZero;
  bool filterIsConstant;
  /// Sums are in f32, and taps and inputs may be added up before they multiply.
  bool maySumTaps;
  /// Staging runs a prologue, of about this many instructions a vector.
  bool hasPrologue;
  int64_t prologueSize;
  /// Each task reduces its tile of the result, for the op's combiners.
  bool hasCombiner;
  /// The epilogue is short enough to repeat for every accumulator.
  bool epilogueIsShort;
  /// In the result and every extra, g and k together are one strided run.
  bool channelsAreLinear;
  /// Set for the layers of a pair.
  std::optional<BandGeometry> band;

  unsigned getNumDims() const { return extents.size(); }
  unsigned getChannelAxis() const { return axes.size() - 1; }
  Dim getInputChannelDim() const { return getTapDim(getChannelAxis()); }
  bool isDynamic(Dim dim) const { return ShapedType::isDynamic(extents[dim]); }
  /// Whether an axis other than the batch has a dynamic extent.
  bool hasDynamicAxis() const {
    return llvm::any_of(llvm::drop_begin(extents, getOutputDim(1)),
                        ShapedType::isDynamic);
  }
  bool isMultiple(Dim dim, int64_t size) const {
    return size == 1 || (!isDynamic(dim) && extents[dim] % size == 0);
  }
  /// Whether a pair's bands, and not the schedule, set the tile's size.
  bool isBanded(Dim dim) const {
    return band && isOutputDim(dim) && getAxisOf(dim) <= band->axis;
  }
  bool keeps(BandGeometry::Kept operand) const {
    return band && band->kept == operand;
  }
  /// Whether `size` steps are sure to cover the dimension.
  bool isCovered(Dim dim, int64_t size) const {
    return !isDynamic(dim) && extents[dim] <= size;
  }
};

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CODEGEN_CPU_PLANNING_GEOMETRY_H
