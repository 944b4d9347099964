// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that bring other dialects and memrefs to the front pipeline.

#include "ConvNd/Driver/Pipelines/ImportPipeline.h"
#include "ConvNd/Conversion/QuantToConvNd/Passes.h"
#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

bool convnd::needsImport(Operation *root) {
  WalkResult walk = root->walk([](Operation *op) {
    if (auto function = dyn_cast<FunctionOpInterface>(op);
        function && hasBufferSignature(function))
      return WalkResult::interrupt();
    StringRef dialect = op->getName().getDialectNamespace();
    return dialect == "quant" || dialect == "tosa" || isStableHLO(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

void convnd::buildImportPipeline(OpPassManager &pm) {
  pm.addPass(createBuffersToTensors());
  pm.addPass(createStableHLOToConvNd());
  pm.addPass(createStripQuantTypes());
  pm.addPass(createTosaToConvNd());
  // Any pass that folds would drop a quant.qcast that is dequantised again.
  pm.addPass(createQuantToConvNd());
  pm.addPass(createLowerTosa());
  pm.addPass(createCanonicalize());
}

void convnd::registerImportPipeline() {
  PassPipelineRegistration<>(
      "convnd-import-pipeline",
      "Turns TOSA, StableHLO, quantised types and memrefs into convnd and "
      "linalg on tensors",
      buildImportPipeline);
}
