// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// An array in host memory, and conversion between element types.

#ifndef CONVND_RUNNER_ARRAY_H
#define CONVND_RUNNER_ARRAY_H

#include "ConvNd/Runtime/Device.h"
#include "mlir/IR/Types.h"

namespace mlir::convnd {

/// Row-major, with elements stored as on a device.
struct Array {
  /// The elements are left unset.
  static runtime::Result<Array> allocate(Type type, runtime::Shape shape);

  char *data() const { return static_cast<char *>(memory.get()); }

  Type type;
  runtime::Shape shape;
  int64_t size = 0, bytes = 0;
  runtime::Memory memory;
};

/// Stores `value`, rounded to nearest, as one element of a float type.
void storeFloat(Type type, double value, char *element);

/// Floats are rounded to nearest. Fails if an integer does not fit, or if a
/// float would become an integer.
runtime::Result<Array> convert(const Array &array, Type type);

std::string toString(Type type);

} // namespace mlir::convnd

#endif // CONVND_RUNNER_ARRAY_H
