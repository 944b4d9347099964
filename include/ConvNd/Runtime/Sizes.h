// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Evaluates a launch plan for the shapes of one call.

#ifndef CONVND_RUNTIME_SIZES_H
#define CONVND_RUNTIME_SIZES_H

#include "ConvNd/Runtime/Program.h"
#include "ConvNd/Runtime/Status.h"

namespace mlir::convnd::runtime {

using Shape = std::vector<int64_t>;

/// Spells a shape as "8x64x56x56", with "?" for negative extents.
std::string toString(const Shape &shape);

/// The shape of a port, with -1 for each extent that is known only at run time.
Shape getStaticShape(const Program &program, const Port &port);

/// What the plan needs to know of an input.
struct InputSize {
  Shape shape;
  /// The value of an `index` scalar.
  int64_t scalar = 0;

  bool operator==(const InputSize &other) const {
    return shape == other.shape && scalar == other.scalar;
  }
};

constexpr int64_t kBufferAlignment = 256;

struct Sizes {
  /// Fails if the inputs do not fit the program or each other.
  static Result<Sizes> resolve(const Program &program,
                               const std::vector<InputSize> &inputs);

  Shape get(const std::vector<ExprId> &ids) const;
  /// A step whose grid is empty is skipped.
  bool isEmpty(const Step &step) const;

  /// By expression.
  std::vector<int64_t> values;
  /// By buffer: where a temporary lies in the workspace, and a persistent
  /// buffer in the block of those.
  std::vector<int64_t> offsets;
  int64_t workspaceBytes = 0;
  int64_t persistentBytes = 0;
};

/// Calls `visit` on a reference to each expression that `step` uses.
template <typename StepT, typename Visit>
void forEachExpr(StepT &step, Visit visit) {
  auto visitAll = [&](auto &...lists) {
    for (auto *list : {&lists...})
      for (auto &id : *list)
        visit(id);
  };
  visitAll(step.grid, step.block, step.cluster);
  if (step.sharedBytes)
    visit(*step.sharedBytes);
  for (auto &argument : step.arguments) {
    auto &map = argument.map;
    if (argument.kind == Argument::Kind::Scalar)
      visit(argument.scalar);
    if (argument.kind != Argument::Kind::TensorMap)
      continue;
    visit(map.offsetBytes);
    visitAll(map.extents, map.strideBytes, map.elementStrides, map.box,
             map.lowerCorner, map.upperCorner);
  }
}

} // namespace mlir::convnd::runtime

#endif // CONVND_RUNTIME_SIZES_H
