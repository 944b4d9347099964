# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s
"""Random convolutions, lowered to linalg and run by stock MLIR, against the NumPy reference."""

import sys

import numpy as np
import stock
from draws import WEIGHTS, draw
from program import Function

seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
functions = [Function(draw(s, list(WEIGHTS), 2e6), np.random.default_rng(s)) for s in seeds]
text = stock.join(function.text for function in functions)

ROUTES = {
    "conv": [],
    "implicit GEMM": ["--convnd-conv-to-gemm", "--convnd-fold-gather", "--convnd-fuse"],
    "raised from GEMM": ["--convnd-conv-to-gemm", "--convnd-gemm-to-conv"],
    "raised from linalg": ["--convnd-to-linalg", "--linalg-to-convnd"],
}
failures = []
for route, passes in ROUTES.items():
    # Stock MLIR has no lowering of f8 casts.
    module = stock.Module(stock.opt(text, *passes, "--convnd-to-linalg", "--convnd-expand-math"))
    for number, function in enumerate(functions):
        if problem := function.check(*module.call(f"case{number}", function.arguments)):
            failures.append(f"{route}, draw {number}: {problem}\n  {function.op}")
assert not failures, "\n".join(failures)
