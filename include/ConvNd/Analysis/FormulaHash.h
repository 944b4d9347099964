// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The identity of a computation, whatever its spelling.

#ifndef CONVND_ANALYSIS_FORMULAHASH_H
#define CONVND_ANALYSIS_FORMULAHASH_H

#include <optional>
#include <string>

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::convnd {

struct AtomGraph;

/// 32 hexadecimal digits, the same on every run and machine. Names, locations,
/// the order of commutative operands, spelled-out defaults and the way an index
/// is written do not count. Shapes, element types and constants do.
std::string getFormulaHash(const AtomGraph &graph);

/// The hash of a function, or of one op on tensors or memrefs; nothing, and no
/// diagnostic, if it has no decomposition.
///
/// One op is hashed as a function of its distinct operands, in order, and then
/// of the values that its regions capture, in order of first use. Scalar
/// constants are part of the formula. The strides of memrefs are not.
std::optional<std::string> getFormulaHash(Operation *op);

} // namespace mlir::convnd

#endif // CONVND_ANALYSIS_FORMULAHASH_H
