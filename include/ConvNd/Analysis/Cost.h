// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Operation and byte counts, taken from the atoms.

#ifndef CONVND_ANALYSIS_COST_H
#define CONVND_ANALYSIS_COST_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <optional>

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::convnd {

struct Atom;
struct AtomGraph;

struct Cost {
  /// Arithmetic on elements: a multiply-add is two. Taps over padding count;
  /// indexing, casts and the zeros of an input dilation do not.
  double operations = 0;
  /// The least traffic: inputs and constants read once, results written once.
  double bytes = 0;
  /// The further traffic if nothing is fused: each intermediate tensor is
  /// written once, and read once by each of its users.
  double intermediateBytes = 0;

  /// Operations for each byte that must move.
  double getIntensity() const { return bytes ? operations / bytes : 0; }
};

/// The cost of a graph. `getExtent` gives the extents that are not constants.
Cost getCost(const AtomGraph &graph,
             llvm::function_ref<int64_t(const Atom *)> getExtent);

/// The cost of a function, or of one op on tensors or memrefs; nothing, and no
/// diagnostic, if it has no decomposition. Each dynamic extent is taken to be
/// `dynamicExtent`.
std::optional<Cost> getCost(Operation *op, int64_t dynamicExtent = 32);

} // namespace mlir::convnd

#endif // CONVND_ANALYSIS_COST_H
