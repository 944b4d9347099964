# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Random convolutions: odd ones that use every clause, and ones shaped like real layers."""

import math
import random

import numpy as np
from program import Program
from reference import Axis, Conv, is_float, layer

FLOATS = ["f64", "f32", "f16", "bf16", "f8E4M3FN", "f8E5M2"]
# How often each operand type is drawn, for odd convolutions and for layers.
WEIGHTS = {
    "f64": (2, 0.3),
    "f32": (4, 3),
    "f16": (2, 4),
    "bf16": (2, 2),
    "f8E4M3FN": (1, 0.3),
    "f8E5M2": (1, 0.2),
    "i8": (2, 0.7),
    "ui8": (2, 0.7),
}
CHANNELS = [8, 16, 24, 32, 40, 64, 64, 96, 128, 128, 200, 256, 320]


def draw_types(r, allowed, is_layer):
    x = r.choices(allowed, [WEIGHTS[type_][is_layer] for type_ in allowed])[0]
    if not is_float(x):
        return x, r.choice(["i8", "i8", "ui8"]), "i32"
    if x.startswith("f8"):
        return x, r.choice(FLOATS[4:]), r.choice(FLOATS)
    if r.random() < (0.9 if is_layer else 0.6):
        return x, x, r.choice([x, x, x, x, "f32"])
    return x, x, r.choice(FLOATS)


def draw_axis(r, rank):
    while True:
        big = 12 if rank < 3 else 5 if rank < 5 else 3
        axis = Axis(r.randint(1, big), r.randint(1, 4 if rank < 4 else 2))
        axis.stride, axis.dilation = r.choice([1, 1, 2, 3]), r.choice([1, 1, 1, 2, 3])
        axis.reverse = r.random() < 0.25
        if r.random() < 0.6:
            axis.lo, axis.hi = (r.randint(-2, 4 if rank < 4 else 1) for _ in range(2))
        special = r.random()
        if special < 0.25:
            axis.input_dilation = r.randint(2, 3)
        elif special < 0.33:
            axis.repeat = r.randint(2, 3)
        if special >= 0.29 and r.random() < 0.2:
            axis.mode = r.choice(["reflect", "replicate", "circular"])
        elif special >= 0.25 and r.random() < 0.02:
            axis.input = 0
        if axis.room >= 0:
            return axis


def draw_layout(r, extents):
    """A random order, with `g` plain or merged, and some roles of extent 1 left out."""
    roles = [role for role, extent in extents.items() if extent != 1 or r.random() < 0.6]
    dims = [(role,) for role in roles]
    partners = [role for role in roles if role in ("n", "c", "k")]
    if "g" in roles and partners and r.random() < 0.6:
        partner = r.choice(partners)
        dims = [dim for dim in dims if dim not in [("g",), (partner,)]] + [("g", partner)]
    r.shuffle(dims)
    return dims


def draw_odd(r):
    rank = r.choices(range(9), [2, 6, 6, 3, 2, 1, 1, 1, 1])[0]
    axes = [draw_axis(r, rank) for _ in range(rank)]
    if r.random() < 0.1:
        for axis in axes:
            axis.extent = max(0, axis.output + r.randint(-1, 2))
    n, c, k = (0 if r.random() < 0.015 else r.choice([1, 1, 2, 3, 5, 8, 17]) for _ in range(3))
    conv = Conv(n, r.choice([1, 1, 1, 2, 3, 4]), c, k, axes, ())
    conv.layouts = [draw_layout(r, conv.extents(tensor)) for tensor in range(3)]
    for i in range(rank):
        if not any((i,) in layout for layout in conv.layouts):
            r.choice(conv.layouts).append((i,))
    return conv


def draw_channels(r, kind):
    """The total input and output channels, and the groups."""
    c, k = r.choice(CHANNELS), r.choice(CHANNELS)
    if kind == "stem":
        return r.choice([1, 2, 3, 3, 4]), k, 1
    if kind == "head":
        return c, r.choice([1, 2, 3, 10]), 1
    if kind == "depthwise":
        return c, c * r.choice([1, 1, 1, 2, 3]), c
    if kind == "grouped":
        groups, width = r.choice([2, 3, 4, 8, 32]), r.choice([2, 4, 8, 16, 24, 32])
        return groups * width, groups * width * r.choice([1, 1, 2]), groups
    return c + (r.random() < 0.1), k + (r.random() < 0.1), 1


def draw_layer(r):
    kind = r.choice(["dense"] * 5 + ["stem", "head", "depthwise", "depthwise", "grouped"])
    direction = r.choice(["forward"] * 6 + ["transposed", "input gradient", "filter gradient"])
    rank = r.choices([1, 2, 3, 4], [3, 10, 3, 0.5])[0]
    n = r.choice([1, 1, 2, 3, 5])
    side = (r.choice([100, 500, 2000, 5000]) / n) ** (1 / rank)
    taps = r.choice([1, 2, 3, 3, 3, 3, 4, 5, 7] if rank < 3 else [1, 2, 3, 3])
    stride = r.choice([1, 1, 1, 2, 2, taps])
    dilation = r.choice([1] * 6 + [2, 3])
    padding = r.choice(["same"] * 4 + ["valid", "causal"])
    axes = []
    for _ in range(rank):
        size = max(2, round(side * r.uniform(0.7, 1.4)))
        axis = Axis(r.choice([size, -(-size // 8) * 8]), taps, stride, dilation)
        if r.random() < 0.1:
            axis.filter, axis.stride = r.choice([1, 3]), r.choice([1, 2])
        reach = (axis.filter - 1) * dilation
        pads = {"same": (reach // 2, (reach + 1) // 2), "valid": (0, 0), "causal": (reach, 0)}
        axis.lo, axis.hi = pads[padding]
        axis.input = max(axis.input, reach + 1)
        axes.append(axis)
    special = r.random() if direction == "forward" else 1
    for axis in axes:
        axis.mode = r.choice(["reflect", "replicate", "circular"]) if special < 0.05 else "constant"
        axis.repeat = 2 if 0.04 < special < 0.08 else 1
    return layer(direction, r.random() < 0.6, n, *draw_channels(r, kind), axes)


def draw_dynamic(r, conv, is_layer):
    if r.random() < 0.75:
        return set()
    sizes = {(0, role) for role in ["n", *range(len(conv.axes))] if r.random() < 0.7}
    if is_layer:
        return sizes
    others = [(0, "c"), (1, "c"), (1, "k"), *((1, i) for i in range(len(conv.axes)))]
    return sizes | {other for other in others if r.random() < 0.3}


def draw_zero_points(r, conv):
    def point(type_):
        return r.randint(-128, 127) + 128 * (type_ == "ui8")

    each = np.array([point(conv.types[1]) for _ in range(conv.g * conv.k)])
    # One element would stand for all channels anyway.
    for_filter = [0, point(conv.types[1]), each if len(each) > 1 else 0]
    return [r.choice([0, point(conv.types[0])]), r.choice(for_filter)]


def draw(seed, types, max_work):
    r = random.Random(seed)
    is_layer = r.random() < 0.5
    while True:
        conv = draw_layer(r) if is_layer else draw_odd(r)
        largest = max(math.prod(conv.shape(tensor)) for tensor in range(3))
        if conv.work <= (max_work if is_layer else max_work / 100) and largest < 4e6:
            break
    conv.types, conv.bias = draw_types(r, types, is_layer), r.random() < 0.5
    program = Program(conv, draw_dynamic(r, conv, is_layer))
    if not is_float(conv.types[0]):
        conv.zero_points = draw_zero_points(r, conv)
        program.epilogue = ("requantise",) if r.random() < 0.3 else ()
    elif all(axis.input_dilation == 1 for axis in conv.axes) and r.random() < 0.05:
        conv.padding_value = r.choice([-1.0, 2.0])
    # Whole numbers would overflow an f8 result, and arith has no f8 epilogues to speak of.
    if conv.types[2] in FLOATS[:4]:
        program.whole_numbers = r.random() < 0.3
        if r.random() < 0.35:
            program.epilogue = tuple(r.sample(["scale", "residual", "relu"], r.randint(1, 3)))
    program.flags = ["--constant=1"] * (r.random() < 0.3)
    return program
