# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s
# RUN: %if avx2 %{ %python %s --flags=--chip=x86-64-v3 %}
# RUN: %python %s --target=simulator --flags=--chip=sm_90a
# RUN: %if cuda %{ %python %s --target=cuda %}
"""The casts of the quant dialect, and TOSA on its types, against NumPy."""

from functools import partial

import harness
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REQUANTISE = """
!x = tensor<{size}x!quant.uniform<{storage}:f32, 0.25:{zero_in}>>
!y = tensor<{size}x!quant.uniform<{storage}:f32, {scale}:{zero_out}>>
func.func @main(%q: !x, %addend: tensor<{size}xf32>) -> (!y, !y) {{
  %x = quant.dcast %q : !x to tensor<{size}xf32>
  %y = quant.qcast %x : tensor<{size}xf32> to !y
  %z = quant.qcast %addend : tensor<{size}xf32> to !y
  return %y, %z : !y, !y
}}"""
TOSA = """
!x = tensor<1x6x7x3x!quant.uniform<i8:f32, 0.02:-5>>
!w = tensor<2x3x3x3x!quant.uniform<i8<-127:127>:f32:0, {0.01, 0.03}>>
!b = tensor<2x!quant.uniform<i32:f32:0, {0.0002, 0.0006}>>
!sums = tensor<1x6x7x2x!quant.uniform<i32:f32:3, {0.0002, 0.0006}>>
!q = !quant.uniform<i8:f32, 0.1:7>
func.func @main(%x: !x, %w: !w, %b: !b) -> tensor<1x3x3x2x!q> {
  %xz = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %wz = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %sz = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %yz = "tosa.const"() <{values = dense<7> : tensor<1xi8>}> : () -> tensor<1xi8>
  %factor = "tosa.const"() <{values = dense<[1099511628, 1649267442]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %shift = "tosa.const"() <{values = dense<[39, 38]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %sums = tosa.conv2d %x, %w, %b, %xz, %wz {acc_type = i32, pad = array<i64: 1, 1, 1, 1>,
      stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (!x, !w, !b, tensor<1xi8>, tensor<1xi8>) -> !sums
  %y = tosa.rescale %sums, %factor, %shift, %sz, %yz {scale32 = true, per_channel = true,
      rounding_mode = SINGLE_ROUND, input_unsigned = false, output_unsigned = false}
      : (!sums, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x6x7x2x!q>
  %relu = tosa.clamp %y {min_val = 7 : i8, max_val = 127 : i8}
      : (tensor<1x6x7x2x!q>) -> tensor<1x6x7x2x!q>
  %pooled = tosa.max_pool2d %relu {kernel = array<i64: 2, 3>, stride = array<i64: 2, 2>,
      pad = array<i64: 0, 0, 0, 0>} : (tensor<1x6x7x2x!q>) -> tensor<1x3x3x2x!q>
  return %pooled : tensor<1x3x3x2x!q>
}"""
options = harness.make_parser(__doc__).parse_args()


def check_equal(actual, expected):
    if not np.array_equal(actual, expected):
        raise harness.Failure(
            f"{actual[actual != expected][:4]}, not {expected[actual != expected][:4]}"
        )


def check_casts(dtype, zero_in, scale, zero_out):
    """The scales are powers of two, so the results are exact, and many are ties."""
    limits = np.iinfo(dtype)
    q = np.arange(limits.min, limits.max + 1, dtype=dtype)
    x = (q.astype(np.float32) - zero_in) / 4
    floats = np.float32([np.inf, -np.inf, 3e9, -3e9, *x[4:]])
    storage = f"{limits.kind}8"
    text = REQUANTISE.format(
        size=256, storage=storage, zero_in=zero_in, scale=scale, zero_out=zero_out
    )
    results = harness.run(options, text, [q, floats], results=2)
    for result, real in zip(results, [x, floats], strict=True):
        check_equal(
            result, np.clip(np.rint(real / float(scale)) + zero_out, limits.min, limits.max)
        )


def check_tosa():
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-127, 128, shape, np.int8) for shape in [(1, 6, 7, 3), (2, 3, 3, 3)])
    bias = np.int32([900, -4000])
    padded = np.pad(x.astype(np.int64) + 5, [(0, 0), (1, 1), (1, 1), (0, 0)])
    sums = np.einsum("nhwcij,kijc->nhwk", sliding_window_view(padded, (3, 3), (1, 2)), w) + bias
    shifts = np.array([39, 38])
    y = np.clip((sums * [1099511628, 1649267442] + (1 << shifts - 1) >> shifts) + 7, 7, 127)
    pooled = sliding_window_view(y, (2, 3), (1, 2))[:, ::2, ::2].max((4, 5))
    check_equal(*harness.run(options, TOSA, [x, w, bias]), pooled)


CASES = [
    partial(check_casts, np.uint8, 128, "0.5", 100),
    partial(check_casts, np.uint8, 9, "0.5", 201),
    partial(check_casts, np.uint8, 100, "9.31322574615478515625e-10", 0),
    partial(check_casts, np.int8, -3, "0.5", -101),
    partial(check_casts, np.int8, 0, "0.125", 0),
    check_tosa,
]
harness.run_cases(options, dict(enumerate(CASES)))
