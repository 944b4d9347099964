# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""F(2, 3), which `convnd.sums_taps` allows, meets the tolerance of a direct sum.

Each draw takes one of the listed Winograd schedules, and half of them another tile.
"""

# RUN: %python %s --draws=14 --seed=1
# RUN: %if avx2 %{ %python %s --draws=3 --seed=2 --flags=--chip=x86-64-v3 %}

import random
import re
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "Inputs"))

import harness
import numpy as np
from program import Function, Program, tensor_type
from reference import Axis, layer

parser = harness.make_parser(__doc__)
parser.add_argument("--draws", type=int, default=100)
options = parser.parse_args()


def allow(text):
    return text.replace(" {\n", " attributes {convnd.sums_taps} {\n", 1)


def draw_axis(r, taps, longest):
    dilation = r.choice([1, 1, 2, 3])
    reach = (taps - 1) * dilation
    axis = Axis(reach + r.randint(2, longest), taps, 1, dilation, reverse=r.random() < 0.3)
    axis.lo, axis.hi = r.randint(0, reach), r.randint(0, reach)
    axis.mode = r.choice(["constant"] * 4 + ["reflect", "replicate", "circular"])
    return axis


def draw(r):
    taps = r.choice([[r.randint(3, 12)], [3, 3], [3, 3, 3], [r.randint(1, 4), r.randint(3, 8)]])
    axes = [draw_axis(r, each, [90, 16, 6][len(taps) - 1]) for each in taps]
    groups = r.choice([1, 1, 2])
    c, k = (groups * 16 * r.choice([1, 2, 3, 6]) for _ in range(2))
    types = (r.choice(["f32", "f32", "f16"]),) * 3
    conv = layer("forward", r.random() < 0.7, r.randint(1, 2), c, k, groups, axes, types=types)
    conv.bias = r.random() < 0.5
    dynamic = {(0, "n"), (0, 0)} if r.random() < 0.2 else set()
    epilogue = r.choice([(), ("residual", "relu")])
    return Program(conv, dynamic, epilogue, whole_numbers=r.random() < 0.2)


def negate_in_prologue(function):
    """Gives the function its input negated, and has it undo that."""
    type_ = tensor_type(function.conv.shape(0), function.conv.types[0])
    function.body[0] = function.body[0].replace("%arg0", "%x")
    function.body.insert(0, f"%x = arith.negf %arg0 : {type_}")
    function.arguments[0] = -function.arguments[0]


def draw_schedule(r, text):
    with harness.make_folder(options) as folder:
        (folder / "case.mlir").write_text(text)
        listed = harness.call_runner(options, [folder / "case.mlir", "--list-schedules"])
    chosen = r.choice(re.findall(r"^winograd\((.*)\)$", listed, re.MULTILINE))
    sizes = {name: int(value) for name, value in re.findall(r"(\w+) = (\d+)", chosen)}
    if r.random() < 0.5:
        for name in [name for name in sizes if re.match("tile_[kno]", name)]:
            block = sizes.get(name.removeprefix("tile_"), 1)
            sizes[name] = block * r.randint(1, sizes[name] // block)
        sizes["tile_c"], sizes["prefetch"] = sizes["c"], 1
    return f"winograd({', '.join(f'{name} = {value}' for name, value in sizes.items())})"


def check_draw(number):
    r = random.Random(f"{options.seed}/{number}")
    function = Function(draw(r), np.random.default_rng([options.seed, number]))
    if not function.program.dynamic and r.random() < 0.4:
        negate_in_prologue(function)
    text = allow(function.text)
    flags = [f"--schedule={draw_schedule(r, text)}", "--guard-pages"]
    try:
        (result,) = harness.run(options, text, function.arguments, flags)
        if problem := function.check(result):
            raise harness.Failure(problem)
    except harness.Failure as failure:
        raise harness.Failure(f"{failure}\n    {function.op}  {flags[0]}") from None


def check_numerics(axes):
    """The error is under a direct sum's, and a NaN reaches just the windows that cover it."""
    conv = layer("forward", True, 1, 64, 64, 1, axes)
    function = Function(Program(conv), np.random.default_rng(options.seed))
    x, w = function.arguments
    x[(0, *(axis.input // 2 for axis in axes), 5)] = np.nan
    expected = conv.sums(x, w, None, function.pixels)[0]
    # The error falls with the number of passes, which the cost model would choose by the host.
    taps = ", ".join(f"tile_t{i} = {axis.filter}" for i, axis in enumerate(axes))
    errors = []
    for schedule in (f"along_k(k = 16, tile_c = 64, {taps})", "winograd(pack = 1)"):
        (result,) = harness.run(options, allow(function.text), [x, w], [f"--schedule={schedule}"])
        actual = conv.at_pixels(result, function.pixels)
        if (np.isnan(actual) != np.isnan(expected)).any():
            raise harness.Failure(f"{schedule} has its NaNs elsewhere\n    {function.op}")
        errors.append(np.sqrt(np.nanmean((actual - expected) ** 2)))
    if not errors[1] < errors[0]:
        raise harness.Failure(f"the errors are {errors}\n    {function.op}")


cases = [partial(check_draw, number) for number in range(options.draws)]
if not options.flags:
    windows = [Axis(60, 11, dilation=3)], [Axis(14, 3)] * 2, [Axis(8, 3)] * 3
    cases += [partial(check_numerics, axes) for axes in windows]
harness.run_cases(options, dict(enumerate(cases)))
