// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The pass that shows the atom analysis.

#ifndef CONVND_ANALYSIS_PASSES_TD
#define CONVND_ANALYSIS_PASSES_TD

include "mlir/Pass/PassBase.td"

def PrintAtoms : Pass<"convnd-print-atoms", "::mlir::ModuleOp"> {
  let summary = "Prints each function's atoms and formula hash on stdout";
  let description = [{
    Prints the atoms of each function, its cost if the shapes are static, and
    then a line `formula @NAME = HEX`. An op with no decomposition is named in
    an error. The IR is left as it is.
  }];
  let options = [
    Option<"graphviz", "graphviz", "bool", "false",
           "Print a Graphviz digraph for each function, in place of the text">
  ];
}

#endif // CONVND_ANALYSIS_PASSES_TD
