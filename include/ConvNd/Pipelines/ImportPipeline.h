// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that bring TOSA and StableHLO to the front pipeline's input form.

#ifndef CONVND_PIPELINES_IMPORTPIPELINE_H
#define CONVND_PIPELINES_IMPORTPIPELINE_H

namespace mlir {
class Operation;
class OpPassManager;
} // namespace mlir

namespace mlir::convnd {

/// Whether `root` holds any TOSA or StableHLO op.
bool needsImport(Operation *root);

/// Turns their convolutions, pools and resizes into convnd ops, and the rest of
/// TOSA into linalg by upstream's passes.
void buildImportPipeline(OpPassManager &pm);

/// Registers it as `--convnd-import-pipeline`.
void registerImportPipeline();

} // namespace mlir::convnd

#endif // CONVND_PIPELINES_IMPORTPIPELINE_H
