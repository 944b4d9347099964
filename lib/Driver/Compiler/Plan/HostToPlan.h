// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Translates a host function to a launch plan.

#ifndef CONVND_LIB_DRIVER_COMPILER_PLAN_HOSTTOPLAN_H
#define CONVND_LIB_DRIVER_COMPILER_PLAN_HOSTTOPLAN_H

#include "ConvNd/Runtime/Program.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

/// An op of the host function, and the compiled jet that stands for it.
struct JetCall {
  const runtime::Program *jet = nullptr;
  SmallVector<Value> arguments;
  int32_t origin = 0;
  /// If given, receives the extents or the value of each argument.
  DenseMap<Value, std::vector<runtime::ExprId>> *sizes = nullptr;
};

/// The function may hold allocations, constants, views, integer arithmetic,
/// assertions, launches of kernels and the ops in `jets`. Kernels are taken to
/// be in binary 0, which the caller adds.
FailureOr<runtime::Program>
translateToPlan(func::FuncOp host, const DenseMap<Operation *, JetCall> &jets);

/// Marks the steps that depend only on constants as setup, and what they write
/// as persistent.
void markSetupSteps(runtime::Program &program);

} // namespace mlir::convnd

#endif // CONVND_LIB_DRIVER_COMPILER_PLAN_HOSTTOPLAN_H
