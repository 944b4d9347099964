// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What one op of a compiled function works on, in a call of certain sizes.

#ifndef CONVND_LIB_RUNNER_LAYERSIZES_H
#define CONVND_LIB_RUNNER_LAYERSIZES_H

#include "ConvNd/Analysis/Cost.h"
#include "ConvNd/Driver/Compiler/Compiler.h"
#include "ConvNd/Runtime/Sizes.h"

namespace mlir::convnd {

/// The ops that share the layer's launch if it is a bundle, and else its op.
SmallVector<Operation *> getMembers(const Layer &layer);

/// `value` is a buffer or an integer that the layer uses. `sizes` are those of
/// the compilation's last program.
runtime::InputSize getSize(const Layer &layer, Value value,
                           const runtime::Sizes &sizes);

/// Nothing if a member has no atoms.
std::optional<Cost> getCost(const Layer &layer, const runtime::Sizes &sizes);

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_LAYERSIZES_H
