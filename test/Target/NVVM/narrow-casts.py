# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s --target=simulator --flags=--chip=sm_90a
# RUN: %if cuda %{ %python %s --target=cuda %}
"""Casts to 8 bits, as vectors and as single elements, against NumPy and ml_dtypes."""

from functools import partial

import harness
import ml_dtypes
import numpy as np

PROGRAM = """
func.func @main(%arg0: tensor<Nxf32>) -> tensor<Nx{type}> {{
  %least = arith.constant dense<-128.0> : tensor<Nxf32>
  %most = arith.constant dense<127.0> : tensor<Nxf32>
  %x = arith.addf %arg0, %arg0 : tensor<Nxf32>
  {lines}
  return %y : tensor<Nx{type}>
}}"""
REQUANTISE = """%0 = math.roundeven %x : tensor<Nxf32>
  %1 = arith.maximumf %0, %least : tensor<Nxf32>
  %2 = arith.minimumf %1, %most : tensor<Nxf32>
  %y = arith.fptosi %2 : tensor<Nxf32> to tensor<Nxi8>"""
LOW_BYTE = """%0 = arith.bitcast %x : tensor<Nxf32> to tensor<Nxi32>
  %y = arith.trunci %0 : tensor<Nxi32> to tensor<Nxi8>"""
# Of the two high bytes of a number.
COMPARE = """%0 = arith.bitcast %x : tensor<Nxf32> to tensor<Nxi32>
  %16 = arith.constant dense<16> : tensor<Nxi32>
  %24 = arith.constant dense<24> : tensor<Nxi32>
  %1 = arith.shrui %0, %16 : tensor<Nxi32>
  %2 = arith.shrui %0, %24 : tensor<Nxi32>
  %3 = arith.trunci %1 : tensor<Nxi32> to tensor<Nxi8>
  %4 = arith.trunci %2 : tensor<Nxi32> to tensor<Nxi8>
  %y = arith.{op} %3, %4 : tensor<Nxi8>"""


def compare(op, choose, dtype):
    def reference(x):
        return choose(x.view(dtype)[2::4], x.view(dtype)[3::4]).view(np.int8)

    return "i8", COMPARE.format(op=op), reference


def truncate(name, dtype):
    line = f"%y = arith.truncf %x : tensor<Nxf32> to tensor<Nx{name}>"
    return name, line, lambda x: x.astype(dtype).astype(np.float32)


CASES = [
    truncate("f8E4M3FN", ml_dtypes.float8_e4m3fn),
    truncate("f8E5M2", ml_dtypes.float8_e5m2),
    ("i8", REQUANTISE, lambda x: np.clip(np.rint(x), -128, 127)),
    ("i8", LOW_BYTE, lambda x: x.view(np.int32).astype(np.int8)),
    compare("maxui", np.maximum, np.uint8),
    compare("minsi", np.minimum, np.int8),
]

options = harness.make_parser(__doc__).parse_args()


def check(type_, lines, reference):
    # Every tie and limit of these types is an f16 with few bits; add the f32 on each side.
    x = np.arange(0, 1 << 16, 8, dtype=np.uint16).view(np.float16).astype(np.float32)
    x = x[~np.isnan(x)]
    x = np.concatenate([x, *(np.nextafter(x[x != 0], np.float32(end)) for end in (-1e9, 1e9))])
    if type_ != "i8":
        x = np.append(x, np.float32(np.nan))
    text = PROGRAM.format(type=type_, lines=lines).replace("<N", f"<{x.size}")
    (result,) = harness.run(options, text, [x / 2])
    with np.errstate(all="ignore"):
        expected = reference(x)
    wrong = ~np.isclose(result, expected, rtol=0, atol=0, equal_nan=True)
    if wrong.any():
        raise harness.Failure(f"{x[wrong][:4]} as {type_} gives {result[wrong][:4]}")


harness.run_cases(options, {i: partial(check, *case) for i, case in enumerate(CASES)})
