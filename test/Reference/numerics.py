# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The numerics contract: the same bits on every run, and how far NaN and infinity reach."""

# RUN: %python %s --target=cpu
# RUN: %if cuda %{ %python %s --target=cuda %}

import copy
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Inputs"))

import harness
import numpy as np
from program import Function, Program
from reference import Axis, layer

options = harness.make_parser(__doc__).parse_args()


def square(size, taps, stride=1, rank=2):
    return [Axis(size, taps, stride, 1, taps // 2, taps // 2) for _ in range(rank)]


def layers(type_):
    """One of each class that has kernels of its own."""
    make = partial(layer, types=(type_,) * 3)
    yield make("forward", True, 3, 72, 40, 1, square(13, 3))
    yield make("forward", False, 3, 3, 24, 1, square(21, 7, 2))
    yield make("forward", True, 3, 24, 24, 24, square(15, 3))
    yield make("forward", False, 3, 32, 32, 8, square(6, 3, rank=3))
    yield make("transposed", True, 3, 16, 24, 1, square(9, 4, 2))
    yield make("filter gradient", True, 3, 8, 16, 1, square(64, 3))


def check_same_bits(conv):
    function = Function(Program(conv), np.random.default_rng(options.seed))
    counts = (1, 2, 7) if options.target == "cpu" else (1, 1)
    runs = [
        harness.run(options, function.text, function.arguments, [f"--threads={threads}"])[0]
        for threads in counts
    ]
    if problem := function.check(runs[0]):
        raise harness.Failure(f"{problem}\n    {function.op}")
    if any(run.tobytes() != runs[0].tobytes() for run in runs):
        raise harness.Failure(f"the bits differ between runs\n    {function.op}")


def check_reach(conv):
    """Batch element 1 holds NaNs and infinities, at its ends and inside."""
    function = Function(Program(conv), np.random.default_rng(options.seed))
    x, w = function.arguments
    image = conv.by_role(x, 0)[1]
    spots = [0, image.size - 1, image.size // 3, image.size // 2]
    for spot, value in zip(spots, [np.inf, np.nan, -np.inf, np.nan], strict=True):
        image[np.unravel_index(spot, image.shape)] = value
    # The contract lets them spread within their batch element, and --verify does not.
    (result,) = harness.run(unverified, function.text, [x, w])
    actual = conv.at_pixels(result, function.pixels).astype(np.float64)
    with np.errstate(invalid="ignore"):
        covered = ~np.isfinite(conv.sums(x, w, None, function.pixels)[0])
    assert covered.any()
    if np.isfinite(actual[covered]).any():
        raise harness.Failure(f"an output over a NaN or infinity is finite\n    {function.op}")
    others = function.pixels[0] != 1
    if not (np.abs(actual - function.expected) <= function.tolerance)[others].all():
        raise harness.Failure(f"another batch element changed\n    {function.op}")


unverified = copy.copy(options)
unverified.no_verify = True
types = options.types or (["f32"] if options.target == "cpu" else ["f32", "f16"])
cases = [
    partial(check, conv)
    for type_ in types
    for conv in layers(type_)
    for check in (check_same_bits, check_reach)
]
harness.run_cases(options, dict(enumerate(cases)))
