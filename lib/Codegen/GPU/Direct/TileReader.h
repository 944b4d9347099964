// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads the elements of an operand around a thread's origin, each once.

#ifndef CONVND_LIB_CODEGEN_GPU_DIRECT_TILEREADER_H
#define CONVND_LIB_CODEGEN_GPU_DIRECT_TILEREADER_H

#include "ConvNd/Codegen/Common/Problem.h"

#include <map>

namespace mlir::convnd::gpugen {

/// A constant displacement along each role.
struct Delta {
  int64_t &operator[](Role role) { return values[role.getIndex()]; }
  int64_t operator[](Role role) const { return values[role.getIndex()]; }
  bool operator<(const Delta &other) const { return values < other.values; }

  std::array<int64_t, Role::kCount> values = {};
};

class TileReader {
public:
  /// One role of the operand.
  struct Dim {
    Role role;
    /// Says which element, if any, a position reads.
    Axis axis;
    /// The position of displacement 0 is `origin + shift`.
    Idx origin;
    int64_t shift;
    /// The displacements that will be read are below this.
    int64_t span;
  };

  TileReader(Emitter &emitter, const Problem &problem, const View &view,
             const ZeroPoint &zeroPoint, ArrayRef<Dim> dims, double fill,
             Block *prologue = nullptr);

  /// The element, in the sum's type. Null if it is known to be zero padding.
  Value read(const Delta &delta);

private:
  struct Loaded {
    Value vector;
    Cond isReal;
  };
  Loaded loadVector(const Delta &first);
  Value runPrologue(const Delta &first, Loaded raw) const;

  Emitter &emitter;
  const Problem &problem;
  const View &view;
  const ZeroPoint &zeroPoint;
  SmallVector<Dim, 8> dims;
  double fill;
  Block *prologue;
  /// The offset of the origin, along the roles where offsets are linear.
  Idx base;
  Role vectorRole = Role::c();
  int64_t width = 1;
  std::map<Delta, Loaded> vectors;
  std::map<Delta, Value> elements;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_DIRECT_TILEREADER_H
