// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The arrays that an entry is called on, and the files that its results go to.

#ifndef CONVND_LIB_RUNNER_INPUTS_H
#define CONVND_LIB_RUNNER_INPUTS_H

#include "ConvNd/Runner/Array.h"
#include "ConvNd/Runner/Runner.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

/// The size of each argument, from its type and the `shapes` option.
runtime::Result<std::vector<runtime::InputSize>>
getInputSizes(func::FuncOp entry, const RunnerOptions &options);
std::vector<runtime::InputSize> getInputSizes(ArrayRef<Array> inputs);

/// Reads the `inputs` option, or else makes random data.
runtime::Result<std::vector<Array>> getInputs(func::FuncOp entry,
                                              const RunnerOptions &options);

runtime::Status writeResults(ArrayRef<Array> results,
                             const RunnerOptions &options);

/// Fills `array` with values that suit the way `argument` is used. They depend
/// only on the seed and the argument's position.
void fillRandomly(const Array &array, BlockArgument argument, uint64_t seed);

bool isDynamic(const runtime::InputSize &size);
/// Settles the sizes that are still dynamic, and names them in a note.
void chooseOpenSizes(func::FuncOp entry,
                     std::vector<runtime::InputSize> &sizes);

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_INPUTS_H
