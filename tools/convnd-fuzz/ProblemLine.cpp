// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fuzzes MIOpenDriver commands and benchdnn descriptors, through to verified
// IR.

#include "ConvNd/Runner/ProblemLine.h"
#include "Context.h"
#include "Fuzzer.h"

using namespace mlir::convnd;

static void fuzz(std::string_view input) {
  runtime::Result<ProblemLine> problem = ProblemLine::parse(input);
  if (problem.failed())
    return;
  QuietContext &quiet = QuietContext::get();
  require(problem->build(&quiet.context) || quiet.hasError,
          "a refusal has a diagnostic");
}
