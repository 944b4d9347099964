# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions that broke or slowed other projects, checked against NumPy."""

# RUN: %python %s --target=cpu
# RUN: %if cuda %{ %python %s --target=cuda %}

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Inputs"))

import harness
import numpy as np
from program import Function, Program
from reference import Axis, layer

parser = harness.make_parser(__doc__)
parser.add_argument("--large", action="store_true", help="run only the cases that need gigabytes")
options = parser.parse_args()

FIRST, LAST = False, True


def case(type_, channels_last, n, c, k, axes, output, groups=1, direction="forward", **more):
    """`output` is the spatial shape that the result must have."""
    types = (type_, "i8", "i32") if "i8" in type_ else (type_,) * 3
    conv = layer(direction, channels_last, n, c, k, groups, axes, types=types, **more)
    assert [axis.output for axis in conv.axes] == output
    return conv


def same(sizes, taps, stride=1, dilation=1):
    pad = (taps - 1) * dilation // 2
    return [Axis(size, taps, stride, dilation, pad, pad) for size in sizes]


def valid(sizes, taps, stride=1, dilation=1):
    return [Axis(size, taps, stride, dilation) for size in sizes]


def with_filter(conv, layout):
    conv.layouts = (conv.layouts[0], layout, conv.layouts[2])
    return conv


# Each is github.com/OWNER/REPOSITORY/issues/NUMBER. Fields that a report leaves open are ours.
# fmt: off
REPORTS = {
    # A filter gradient with both groups and strides.
    "iree-org/iree 23786": case("bf16", LAST, 16, 288, 288, same([48, 32], 3, 2), [3, 3], 3, "filter gradient"),
    # An unusual order of the filter's dimensions.
    "iree-org/iree 20473": with_filter(case("f32", LAST, 1, 2, 2, valid([3], 2), [2]), [("c",), (0,), ("k",)]),
    # Channels that do not fill a tile.
    "iree-org/iree 21933": case("bf16", LAST, 16, 40, 40, same([192, 128], 3, 2), [96, 64]),
    # Depthwise with a multiplier.
    "llvm/torch-mlir 3745": case("f16", FIRST, 120, 2, 32, same([32, 16], 3), [32, 16], 2, bias=True),
    # Every extent is 1 but the batch.
    "llvm/llvm-project 225252": case("f32", LAST, 2, 1, 1, valid([1, 1], 1), [1, 1]),
    # Border columns of an integer convolution with uneven padding.
    "uxlfoundation/oneDNN 5080": case("i8", LAST, 1, 1, 1, [Axis(32, 2, 2), Axis(64, 4, 1, 1, 1, 2)], [16, 64]),
    # Sums kept in f16, and a filter that is wider than the input.
    "uxlfoundation/oneDNN 5106": case("f16", LAST, 1, 1, 8, same([3, 2], 3), [3, 2]),
    # An im2col matrix of over 2^31 elements.
    "uxlfoundation/oneDNN 122": case("f32", FIRST, 10, 32, 32, same([81], 21, 2) + same([980], 11), [41, 980], bias=True),
    # With one channel, channels first and last have the same strides.
    "pytorch/pytorch 82060": case("f32", LAST, 1, 1, 64, same([100, 100], 3), [100, 100]),
    # An empty batch.
    "pytorch/pytorch 63299": case("f32", LAST, 0, 3, 16, valid([100, 50], 3), [98, 48], bias=True),
    # One image of over 2^31 elements.
    "pytorch/pytorch 117736": case("f16", FIRST, 1, 514, 1, same([2048, 2048], 3), [2048, 2048], bias=True),
    # Transposed, with dilation and an output padding of 1.
    "pytorch/pytorch 1565": case("f32", FIRST, 1, 1, 1, [Axis(6, 3, 2, 2, 1, 0)], [14], 1, "transposed"),
    # Pairs of ui8 x i8 products that saturate 16 bits.
    "pytorch/pytorch 126521": case("ui8", FIRST, 1, 3, 1, valid([3, 3], 3), [1, 1], bias=True, zero_points=[128, 0]),
    # Depthwise 3-D.
    "pytorch/pytorch 110885": case("f16", FIRST, 1, 64, 64, same([15, 75, 315], 3), [15, 75, 315], 64),
    # A large dilated filter in bf16.
    "pytorch/pytorch 183815": case("bf16", FIRST, 8, 16, 32, valid([112, 112], 7, 1, 2), [100, 100]),
    # Dilated 1-D with many channels.
    "IAHispano/Applio 1291": case("bf16", FIRST, 8, 512, 512, same([2048], 3, 1, 3), [2048]),
    # Depthwise with both stride and dilation.
    "tensorflow/tensorflow 57128": case("f32", LAST, 1, 72, 72, valid([136, 136], 3, 2, 3), [65, 65], 72),
    # An infinite weight over the padding.
    "tracel-ai/burn 5385": case("f32", FIRST, 1, 5, 1, same([4, 4], 3), [4, 4]),
    # Four spatial axes.
    "chainer/chainer 2065": case("f32", FIRST, 1, 1, 16, valid([6] * 4, 3), [4] * 4, bias=True),
}
# fmt: on


def check_data(conv, x, w):
    """The result and the reference, as [pixel, g, k], for chosen data."""
    function = Function(Program(conv), np.random.default_rng(options.seed))
    arguments = [x, w, *function.arguments[2:]]
    (result,) = harness.run(options, function.text, arguments)
    sums, _ = conv.sums(x, w, arguments[2] if conv.bias else None, function.pixels)
    return conv.at_pixels(result, function.pixels), sums


def check_saturation(conv):
    for weight in (127, -128):
        x, w = np.full(conv.shape(0), 255, np.uint8), np.full(conv.shape(1), weight, np.int8)
        actual, expected = check_data(conv, x, w)
        if (actual != expected).any():
            raise harness.Failure(f"got {actual.ravel()}, expected {expected.ravel()}")


def check_cancellation(conv):
    # In f16, 2048 + 1 is 2048, and the ones would be lost.
    x, w = np.ones(conv.shape(0), np.float16), np.ones(conv.shape(1), np.float16)
    w[:, 0, 1], w[:, 2, 1] = 2048, -2048
    actual, expected = check_data(conv, x, w)
    if (actual != expected.astype(np.float16)).any():
        raise harness.Failure(f"got {actual.ravel()}, expected {expected.ravel()}")


def check_infinite_weight(conv):
    x, w = np.ones(conv.shape(0), np.float32), np.ones(conv.shape(1), np.float32)
    w[0, 0, 0, 0] = 0
    _, finite = check_data(conv, x, w)
    w[0, 0, 0, 0] = -np.inf
    with np.errstate(invalid="ignore"):
        actual, expected = check_data(conv, x, w)
    # Where that weight lies over padding, the tap may be skipped or give NaN.
    allowed = np.where(
        np.isnan(expected), np.isnan(actual) | (actual == finite), actual == expected
    )
    if not allowed.all():
        raise harness.Failure(f"got {actual.ravel()}, expected {expected.ravel()}")


# Traps that random data would miss.
CHOSEN_DATA = {
    "pytorch/pytorch 126521": check_saturation,
    "uxlfoundation/oneDNN 5106": check_cancellation,
    "tracel-ai/burn 5385": check_infinite_weight,
}


def check(number, report):
    try:
        harness.check_program(options, Program(REPORTS[report]), number)
        if report in CHOSEN_DATA:
            CHOSEN_DATA[report](REPORTS[report])
    except harness.Failure as failure:
        raise harness.Failure(f"{report}: {failure}") from None


def is_chosen(conv):
    is_large = np.prod(conv.shape(0)) > 2**30
    has_type = not options.types or conv.types[0] in options.types
    return options.only is not None or (has_type and is_large == options.large)


cases = {i: partial(check, i, name) for i, name in enumerate(REPORTS) if is_chosen(REPORTS[name])}
harness.run_cases(options, cases)
