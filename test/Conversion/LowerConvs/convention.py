# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s cpu
# RUN: %if vulkan %{ %python %s vulkan %}
"""The calling convention: strided memrefs, constant weights, threads, tiles and deallocation."""

import ctypes
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import buffers
import numpy as np
import stock

LOWER = f"--convnd-lower-convs=target={sys.argv[1]}"

# Memrefs need no bufferization, and are written in place.
lowered = stock.opt(buffers.TEXT, LOWER)
assert "linalg.conv" not in lowered
module = stock.Module(lowered, [flag for flag in stock.LOWERING if "bufferize" not in flag])
(*arrays, start), expected = buffers.make_case()
descriptors = [stock.describe(array) for array in arrays]
pointers = [ctypes.c_void_p(descriptor.ctypes.data) for descriptor in descriptors]
module.library["_mlir_ciface_main"](*pointers, ctypes.c_int64(start))
for actual, array in zip(arrays[2:], expected, strict=True):
    np.testing.assert_array_equal(actual, array)

rng = np.random.default_rng(0)
w = rng.integers(-3, 4, (32, 3, 16)).astype(np.float32)
X, W, Y = "tensor<66x16xf32>", "tensor<32x3x16xf32>", "tensor<64x32xf32>"
OP = "!transform.any_op"
TEXT = f"""
func.func @main(%x: {X}) -> {Y} {{
  %w = arith.constant dense<{w.tolist()}> : {W}
  %y = convnd.conv %x, %w layout [0, c] x [k, 0, c] -> [0, k] : ({X}, {W}) -> {Y}
  return %y : {Y}
}}
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: {OP}) {{
    %conv = transform.structured.match ops{{["convnd.conv"]}} in %root : ({OP}) -> {OP}
    %tiled:2 = transform.structured.tile_using_for %conv tile_sizes [24] : ({OP}) -> ({OP}, {OP})
    transform.yield
  }}
}}"""
bufferize, *rest = stock.LOWERING[1:]
FREEING = [bufferize, "--buffer-deallocation-pipeline", "--convert-bufferization-to-memref", *rest]


def check(module, x):
    expected = sum(x[tap : tap + 64] @ w[:, tap].T for tap in range(3))
    np.testing.assert_array_equal(module.call("main", [x])[0], expected)


for passes in [], ["--transform-interpreter"]:
    tiled = stock.opt(TEXT, *passes, "--canonicalize")
    lowered = stock.opt(tiled[: tiled.index("  module attributes")] + "}", LOWER)
    assert not re.search(r"= convnd\.", lowered)
    # The threads race to be the one that packs the weights.
    assert ("pthread_once" in lowered) == (sys.argv[1] == "cpu")
    module = stock.Module(lowered, FREEING)
    inputs = rng.integers(-3, 4, (16, 66, 16)).astype(np.float32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [module] * len(inputs), inputs))
