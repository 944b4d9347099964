// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that bring TOSA and StableHLO to the front pipeline's input form.

#include "ConvNd/Pipelines/ImportPipeline.h"
#include "ConvNd/Conversion/ToConvNd/Passes.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

bool convnd::needsImport(Operation *root) {
  WalkResult walk = root->walk([](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    return dialect == "tosa" || dialect == "stablehlo" ? WalkResult::interrupt()
                                                       : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

void convnd::buildImportPipeline(OpPassManager &pm) {
  pm.addPass(createStableHLOToConvNd());
  pm.addPass(createTosaToConvNd());
  tosa::addTosaToLinalgPasses(pm, TosaToLinalgOptions(),
                              TosaToLinalgNamedOptions(),
                              /*validationOptions=*/std::nullopt);
  pm.addPass(createTosaToArithPass({/*includeApplyRescale=*/true}));
  pm.addPass(createTosaToTensorPass());
  pm.addPass(createCanonicalizerPass());
}

void convnd::registerImportPipeline() {
  PassPipelineRegistration<>("convnd-import-pipeline",
                             "Turns TOSA and StableHLO into convnd and linalg",
                             buildImportPipeline);
}
