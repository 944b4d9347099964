// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that all back ends share.

#ifndef CONVND_CODEGEN_PASSES_H
#define CONVND_CODEGEN_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

/// On a `func.func`: it is a CPU kernel.
constexpr StringLiteral kKernelAttrName = "convnd.kernel";
/// On a kernel's argument: the kernel may write the buffer behind it.
constexpr StringLiteral kWrittenAttrName = "convnd.written";
/// On a host function's argument: it holds weights, which are bound once.
constexpr StringLiteral kConstantAttrName = "convnd.constant";
/// On a `gpu.launch`: the end of its kernel's name.
constexpr StringLiteral kLabelAttrName = "convnd.label";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Codegen/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CODEGEN_PASSES_H
