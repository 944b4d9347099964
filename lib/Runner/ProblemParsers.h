// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The two syntaxes of a problem line.

#ifndef CONVND_LIB_RUNNER_PROBLEMPARSERS_H
#define CONVND_LIB_RUNNER_PROBLEMPARSERS_H

#include "ConvNd/Runner/ProblemLine.h"

namespace mlir::convnd {

/// `words` begin with the operation, such as `convfp16`.
runtime::Result<ProblemLine> parseMIOpen(ArrayRef<StringRef> words);
/// `words` are options and one descriptor.
runtime::Result<ProblemLine> parseBenchdnn(ArrayRef<StringRef> words);

/// Reads a number in [least, 2^31), so that no product of two can overflow.
runtime::Status parseNumber(StringRef name, StringRef text, int64_t least,
                            int64_t &value);

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_PROBLEMPARSERS_H
