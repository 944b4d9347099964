// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the importers share.

#ifndef CONVND_CONVERSION_TOCONVND_IMPORT_H
#define CONVND_CONVERSION_TOCONVND_IMPORT_H

#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Dialect/IR/Ops.h"
#include "ConvNd/Dialect/IR/SpatialOps.h"
#include "ConvNd/Dialect/Utils/Generic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::convnd {

/// Builds what replaces an op's result, at `b`. It may instead report an error,
/// or build an op that does not verify.
using ImportFn = function_ref<FailureOr<Value>(ImplicitLocOpBuilder &b)>;

/// Replaces `op` by what `import` builds. If that goes wrong, nothing changes,
/// and `op` gets a remark with the reason unless `isQuiet`.
LogicalResult tryImport(Operation *op, ImportFn import, bool isQuiet = false);

/// Gives `op` the spatial extents `outputs`: by its high padding where they are
/// static and differ from the formula's, else by an `extents` clause.
void fitToExtents(ConvOp op, ArrayRef<OpFoldResult> outputs);

/// Builds a convolution with a given result type, and no other operand.
ConvOp buildConv(ImplicitLocOpBuilder &b, Type type, Value input, Value filter,
                 ConvLayoutAttr layout, WindowAttr window, int64_t groups);

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_TOCONVND_IMPORT_H
