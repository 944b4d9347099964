// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads and writes NumPy's .npy format.

#ifndef CONVND_RUNNER_NPY_H
#define CONVND_RUNNER_NPY_H

#include "ConvNd/Runner/Array.h"

namespace mlir::convnd {

/// The type that holds `type` in a file: f32 for the floats that NumPy lacks.
Type getNpyType(Type type);

/// Takes versions 1 to 3, either byte order, and C or Fortran order.
runtime::Result<Array> parseNpy(StringRef bytes, MLIRContext *context);

/// What precedes the data of `array`, whose type is one of `getNpyType`'s.
std::string getNpyHeader(const Array &array);

} // namespace mlir::convnd

#endif // CONVND_RUNNER_NPY_H
