// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// An MLIR context for the libFuzzer targets.

#ifndef CONVND_TOOLS_FUZZ_CONTEXT_H
#define CONVND_TOOLS_FUZZ_CONTEXT_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"

struct QuietContext {
  /// A context never frees a type, so it is replaced every so often.
  static QuietContext &get() {
    static std::unique_ptr<QuietContext> current;
    static unsigned uses = 0;
    if (uses++ % 4096 == 0)
      current = std::make_unique<QuietContext>();
    current->hasError = false;
    return *current;
  }

  QuietContext() {
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler(
        [this](mlir::Diagnostic &) { hasError = true; });
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  bool hasError = false;
};

#endif // CONVND_TOOLS_FUZZ_CONTEXT_H
