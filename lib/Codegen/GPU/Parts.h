// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Shares a reduction among threads, and combines their parts in a fixed order.

#ifndef CONVND_LIB_CODEGEN_GPU_PARTS_H
#define CONVND_LIB_CODEGEN_GPU_PARTS_H

#include "ConvNd/Dialect/ConvNd/Utils/Combiner.h"
#include "Launch.h"

namespace mlir::convnd::gpugen {

/// Who shares each result. Both counts are powers of two.
struct Sharing {
  static constexpr int64_t kThreads = 256;

  int64_t getParts() const { return team * blocks; }

  /// The threads of one block, which meet in shared memory.
  int64_t team = 1;
  /// The blocks, each of which gives a total of its own.
  int64_t blocks = 1;
  /// The threads of a block: a whole number of teams.
  int64_t threads = kThreads;
  /// Whether neighbouring threads have one result, rather than one part.
  bool isAlongRows = false;
};

/// Combines a power of two of tuples, with a short chain of dependences.
Values addAsTree(Emitter &emitter, const Combiner &combiner,
                 MutableArrayRef<Values> tuples);

/// The values of a reduction, one for each of its outputs, and their sums.
class Parts {
public:
  /// Gives one part of a vector of results; both are counted from 0.
  using SumFn = function_ref<Values(Idx vector, Idx part)>;
  /// Takes one block's totals of the results from `first` on.
  using TakeFn = function_ref<void(Idx first, Idx block, ValueRange totals)>;

  Parts(GPUEmitter &emitter, const Combiner &combiner)
      : emitter(emitter), combiner(combiner) {}

  bool allowsTeams() const;

  /// Emits the kernel. `width` divides `results`, and is at most the team if
  /// there is one.
  void reduce(StringRef label, Idx results, int64_t width, Sharing sharing,
              SumFn sum, TakeFn take) const;

private:
  Values add(ValueRange buffers, Idx first, Idx stride, int64_t count) const;
  Values foldLanes(ValueRange vectors, Idx thread, int64_t threads) const;
  void emitInTeams(StringRef label, Idx results, int64_t width, Sharing sharing,
                   SumFn sum, TakeFn take) const;

  GPUEmitter &emitter;
  const Combiner &combiner;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_PARTS_H
