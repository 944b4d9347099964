// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What a simulated kernel is given the address of, in place of a tensor map.

#ifndef CONVND_RUNTIME_BOUNDTENSORMAP_H
#define CONVND_RUNTIME_BOUNDTENSORMAP_H

#include "ConvNd/Runtime/Sizes.h"

namespace mlir::convnd::runtime {

struct BoundTensorMap {
  TensorMap map;
  Sizes sizes;
  const char *buffer;
};

} // namespace mlir::convnd::runtime

#endif // CONVND_RUNTIME_BOUNDTENSORMAP_H
