// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One output of a short depthwise convolution, as an elementwise op on a tensor
// for each tap. Such an op can also shift its state in place.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_TAPS_H
#define CONVND_LIB_TRANSFORMS_RANGES_TAPS_H

#include "Parts.h"

namespace mlir::convnd {

/// Whether `axis` is the only spatial one of such a convolution.
bool hasSeparateTaps(const OpAxis &axis);

/// One element of `part`. Where that is a piece of a concat, it is that piece.
Value takeElement(ImplicitLocOpBuilder &b, const Part &part, int64_t position);

/// The output that reads all of `input`.
Value buildFromTaps(ImplicitLocOpBuilder &b, const OpAxis &axis,
                    const Part &input);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_TAPS_H
