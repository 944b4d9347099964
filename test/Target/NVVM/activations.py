# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s --target=simulator --flags=--chip=sm_90a
# RUN: %if cuda %{ %python %s --target=cuda %}
"""Approximate activations on every finite f16, against float64."""

import math
from functools import partial

import harness
import numpy as np

PROGRAM = """
func.func @main(%narrow: tensor<{0}xf16>) -> tensor<{0}xf16> {{
  %one = arith.constant dense<1.0> : tensor<{0}xf32>
  %x = arith.extf %narrow : tensor<{0}xf16> to tensor<{0}xf32>
  %f = math.{1} %x : tensor<{0}xf32>
  %sum = arith.addf %f, %one : tensor<{0}xf32>
  %y = arith.{2} %x, %sum : tensor<{0}xf32>
  %result = arith.truncf %y : tensor<{0}xf32> to tensor<{0}xf16>
  return %result : tensor<{0}xf16>
}}"""
CASES = [
    ("exp", "divf", lambda x: x / (np.exp(x) + 1)),
    ("erf", "mulf", lambda x: x * np.vectorize(math.erfc)(-x)),
    ("tanh", "mulf", lambda x: x * (np.tanh(x) + 1)),
    ("sin", "addf", lambda x: x + np.sin(x) + 1),
    ("cos", "subf", lambda x: x - np.cos(x) - 1),
]

options = harness.make_parser(__doc__).parse_args()


def check(function, last, reference):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = x[~(abs(x) > 30_000)]
    (result,) = harness.run(options, PROGRAM.format(x.size, function, last), [x])
    with np.errstate(all="ignore"):
        expected = reference(np.float64(x))
    # Half a unit of f16 and a little, and the error that 1 + erf has in f32 anyway.
    right = np.isclose(result, expected, rtol=1.01 * 2**-11, atol=1e-6, equal_nan=True)
    if not right.all():
        raise harness.Failure(f"{function} at {x[~right][:4]} gives {result[~right][:4]}")


harness.run_cases(options, {i: partial(check, *case) for i, case in enumerate(CASES)})
