# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Spellings of one computation share a formula hash, and no two computations do."""

# RUN: %python %s

import re
import subprocess

import numpy as np
from draws import WEIGHTS, draw
from program import Function


def get_hashes(texts, *passes):
    module = "\n".join(text.replace("@main", f"@f{i}") for i, text in enumerate(texts))
    command = ["convnd-opt", *passes, "--convnd-print-atoms", "-o", "/dev/null"]
    done = subprocess.run(command, input=module, stdout=subprocess.PIPE, text=True, check=True)
    hashes = re.findall(r"^formula @f\d+ = ([0-9a-f]{32})$", done.stdout, re.MULTILINE)
    assert len(hashes) == len(texts)
    return hashes


def function(types, result, body):
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("xwb", types, strict=False))
    body = body.replace("$X", types[0]).replace("$W", types[1]).replace("$Y", result)
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn %y : {result}\n}}"


def scalar(body, type_="f32"):
    return function([type_] * 2, type_, body)


def conv(types, result, clauses):
    operands = ", ".join(["%x", "%w", "%b"][: len(types)])
    body = f"%y = convnd.conv {operands} layout {clauses} : ({', '.join(types)}) -> $Y"
    return function(types, result, body)


def named(types, result, op, before="", x="%x", x_type="$X"):
    """An upstream op that sums into zeros."""
    element = result[-4:-1]
    body = f"""%zero = arith.constant {"0" if element == "i32" else "0.0"} : {element}
        {before}
        %empty = tensor.empty() : $Y
        %init = linalg.fill ins(%zero : {element}) outs(%empty : $Y) -> $Y
        %y = linalg.{op} ins({x}, %w : {x_type}, $W) outs(%init : $Y) -> $Y"""
    return function(types, result, body)


def constant(values):
    return f"%c = arith.constant dense<{values}> : $X\n%y = arith.addf %x, %c : $X"


def choose(predicate, operands, type_="f32"):
    compare = f"%c = arith.cmp{type_[0]} {predicate}, {operands} : $X"
    return scalar(compare + "\n%y = arith.select %c, %x, %w : $X", type_)


X, W, Y = "tensor<2x8x8x4xf32>", "tensor<3x3x4x6xf32>", "tensor<2x6x6x6xf32>"
NHWC = "[n, 0, 1, c] x [0, 1, c, k] -> [n, 0, 1, k]"
HALF = [X.replace("f32", "f16"), W.replace("f32", "f16")]
BYTES = [X.replace("f32", "i8"), W.replace("f32", "i8")], Y.replace("f32", "i32")
FIRST = ["tensor<1x4x9xf32>", "tensor<6x4x3xf32>"], "tensor<1x6x3xf32>"
DEPTHWISE = [X, "tensor<3x3x4xf32>"], "tensor<2x6x6x4xf32>"
MATRIX = ["tensor<5x5xf32>"] * 2, "tensor<5x5xf32>"
PADDED = [X, W], "tensor<2x4x4x6xf32>"
PAD = """%p = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
         ^bb0(%0: index, %1: index, %2: index, %3: index): tensor.yield %zero : f32
         } : $X to tensor<2x10x10x4xf32>"""
STRIDED = "conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}"
BIASED = """%empty = tensor.empty() : $Y
    %init = linalg.broadcast ins(%b : tensor<6xf32>) outs(%empty : $Y) dimensions = [0, 1, 2]
    %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : $X, $W) outs(%init : $Y) -> $Y"""
GROUPS = ["tensor<2x4x5x5xf32>", "tensor<6x2x3x3xf32>"], "tensor<2x6x3x3xf32>"
GROUPED = """%zero = arith.constant dense<0.0> : tensor<2x2x3x3x3xf32>
    %0 = tensor.expand_shape %x [[0], [1, 2], [3], [4]] output_shape [2, 2, 2, 5, 5] : $X into tensor<2x2x2x5x5xf32>
    %1 = tensor.expand_shape %w [[0, 1], [2], [3], [4]] output_shape [2, 3, 2, 3, 3] : $W into tensor<2x3x2x3x3xf32>
    %2 = linalg.conv_2d_ngchw_gfchw ins(%0, %1 : tensor<2x2x2x5x5xf32>, tensor<2x3x2x3x3xf32>)
         outs(%zero : tensor<2x2x3x3x3xf32>) -> tensor<2x2x3x3x3xf32>
    %y = tensor.collapse_shape %2 [[0], [1, 2], [3], [4]] : tensor<2x2x3x3x3xf32> into $Y"""
PAIR = ["tensor<2xf32>"] * 2, "tensor<2xf32>"

# Each inner list is one computation.
# fmt: off
CLASSES = [
    [scalar("%y = arith.addf %x, %w : f32"),
     scalar('%dead = math.exp %x : f32\n%y = arith.addf %w, %x fastmath<none> : f32 loc("elsewhere")')],
    [scalar("%y = arith.addf %x, %w fastmath<fast> : f32")],
    [scalar("%y = arith.addf %x, %w : f64", "f64")],
    [scalar("%y = arith.addf %x, %x : f32")],
    [scalar("%y = arith.subf %x, %w : f32")],
    [scalar("%y = arith.subf %w, %x : f32")],
    [scalar("%y = arith.maximumf %x, %w : f32"), scalar("%y = arith.maximumf %w, %x : f32")],
    [scalar("%y = arith.maxnumf %x, %w : f32")],
    [scalar("%y = math.tanh %x : f32")],
    [scalar("%y = math.erf %x : f32")],
    # Float sums do not associate.
    [scalar("%0 = arith.addf %x, %w : f32\n%y = arith.addf %0, %w : f32")],
    [scalar("%0 = arith.addf %w, %w : f32\n%y = arith.addf %0, %x : f32")],
    [scalar("%y = arith.constant 0.0 : f32")],
    [scalar("%y = arith.constant -0.0 : f32")],
    [choose("olt", "%x, %w"), choose("ogt", "%w, %x")],
    [choose("olt", "%w, %x")],
    [choose("ole", "%x, %w")],
    [choose("ult", "%x, %w")],
    [choose("one", "%x, %w"), choose("one", "%w, %x")],
    [choose("slt", "%x, %w", "i32")],
    [choose("ult", "%x, %w", "i32")],
    [function(*PAIR, constant([1.0, 2.0]))],
    [function(*PAIR, constant([2.0, 1.0]))],
    [conv([X, W], Y, NHWC),
     conv([X, W], Y, NHWC + " groups 1 strides [1, 1] padding [[0, 0], [0, 0]] dilations [1, 1]"),
     conv([X, W], Y, "[n, 1, 0, (g, c)] x [1, 0, c, (g, k)] -> [n, 1, 0, (g, k)]"),
     named([X, W], Y, "conv_2d_nhwc_hwcf")],
    [conv([X, W], Y, "[n, 0, 1, c] x [1, 0, c, k] -> [n, 0, 1, k]")],
    [conv([X, W], Y, "[n, 0, 1, c] x [0, 1, c, k] -> [n, 0, k, 1]")],
    [conv([X, W], Y, NHWC + " reverse [0]")],
    [conv([X, W], Y, NHWC + " reverse [1]")],
    [conv([X, W], Y, NHWC + " padding [[1, -1], [0, 0]]")],
    [conv([X, W], Y, NHWC + " padding [[1, -1], [0, 0]] padding_value 1.0")],
    [conv([X, W], Y, NHWC + " padding [[1, -1], [0, 0]] padding_modes [reflect, constant]")],
    [conv([X, W], Y, NHWC + " padding [[1, -1], [0, 0]] padding_modes [circular, constant]")],
    [conv(["tensor<?x8x8x4xf32>", W], "tensor<?x6x6x6xf32>", NHWC)],
    [conv([X, W, "tensor<6xf32>"], Y, NHWC), function([X, W, "tensor<6xf32>"], Y, BIASED)],
    [conv(*PADDED, NHWC + " strides [2, 2] padding [[1, 1], [1, 1]]"),
     named(*PADDED, STRIDED, PAD, "%p", "tensor<2x10x10x4xf32>")],
    [conv(*FIRST, "[n, c, 0] x [k, c, 0] -> [n, k, 0] dilations [3]"),
     named(*FIRST, "conv_1d_ncw_fcw {dilations = dense<3> : tensor<1xi64>}")],
    [conv(*FIRST, "[n, c, 0] x [k, c, 0] -> [n, k, 0] strides [3]")],
    [conv(*DEPTHWISE, "[n, 0, 1, g] x [0, 1, g] -> [n, 0, 1, g]"),
     named(*DEPTHWISE, "depthwise_conv_2d_nhwc_hwc")],
    [conv(*GROUPS, "[n, (g, c), 0, 1] x [(g, k), c, 0, 1] -> [n, (g, k), 0, 1] groups 2"),
     function(*GROUPS, GROUPED)],
    [conv(*MATRIX, "[n, c] x [c, k] -> [n, k]"), named(*MATRIX, "matmul")],
    [conv(*MATRIX, "[n, c] x [k, c] -> [n, k]")],
    [conv(HALF, Y, NHWC), named(HALF, Y, "conv_2d_nhwc_hwcf")],
    # The first sums in f32, and the second in f16.
    [conv(HALF, Y.replace("f32", "f16"), NHWC)],
    [named(HALF, Y.replace("f32", "f16"), "conv_2d_nhwc_hwcf")],
    [conv(*BYTES, NHWC), named(*BYTES, "conv_2d_nhwc_hwcf")],
    [conv([BYTES[0][0].replace("i8", "ui8"), BYTES[0][1]], BYTES[1], NHWC)],
    [conv(*BYTES, NHWC + " zero_points [1, 0]")],
    [conv(*BYTES, NHWC + " zero_points [0, 1]")],
]
# fmt: on

numbered = [(number, text) for number, texts in enumerate(CLASSES) for text in texts]
hashes = get_hashes([text for _, text in numbered])
for (a, first), first_hash in zip(numbered, hashes, strict=True):
    for (b, second), second_hash in zip(numbered, hashes, strict=True):
        assert (a == b) == (first_hash == second_hash), f"\n{first}\n{second}"

# A static convolution keeps its formula as a gather and a contraction.
programs = [draw(number, list(WEIGHTS), 1e6) for number in range(60)]
texts = [
    Function(program, np.random.default_rng(0)).text
    for program in programs
    if not program.dynamic and all(axis.extent is None for axis in program.conv.axes)
]
before, after = get_hashes(texts), get_hashes(texts, "--convnd-conv-to-gemm")
assert len(set(before)) == len(texts) > 30
for text, a, b in zip(texts, before, after, strict=True):
    assert a == b, text
