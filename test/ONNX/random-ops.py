# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: onnx
# RUN: %python %s --draws=30
# RUN: %if large %{ %python %s --draws=1500 --seed=1 %}
"""Single ops with random attributes and dynamic extents, against ONNX Runtime."""

import argparse
import random
import sys

import convnd.onnx
import numpy as np
from onnx_graphs import compare, draw, parse


def window(r, axes, taps):
    strides = [r.randint(1, min(3, f)) for f in taps]
    if r.random() < 0.3:
        return (
            f'strides = {strides}, auto_pad = "{r.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}"'
        )
    pads = [r.randrange(f) for f in taps * 2]
    return f"strides = {strides}, pads = {pads}, dilations = {[r.randint(1, 2) for _ in axes]}"


def conv(r, axes):
    op, groups = r.choice(["Conv", "ConvTranspose"]), r.choice([1, 2, 4])
    taps = [r.randint(1, 3) for _ in axes]
    weights = dict(w=(4, 4 // groups, *taps), b=(4,))
    return f"{op} <group = {groups}, {window(r, axes, taps)}> (x, w, b)", weights


def pool(r, axes):
    op, taps = r.choice(["MaxPool", "AveragePool"]), [r.randint(1, 3) for _ in axes]
    options = window(r, axes, taps)
    options += f", ceil_mode = {r.randrange(2)}" * ("auto_pad" not in options)
    options += f", count_include_pad = {r.randrange(2)}" * (op == "AveragePool")
    return f"{op} <kernel_shape = {taps}, {options}> (x)", {}


def resize(r, axes):
    coordinates = r.choice(["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
    options = f'mode = "{r.choice(["nearest", "linear"])}"'
    options += f', coordinate_transformation_mode = "{coordinates}"'
    options += f', nearest_mode = "{r.choice(["floor", "ceil", "round_prefer_floor"])}"'
    scales = np.float32([1, 1, *(r.choice([0.25, 0.5, 1, 1.5, 2, 3, 0.7]) for _ in axes)])
    return f'Resize <{options}> (x, "", s)', dict(s=scales)


def pad(r, axes):
    mode = r.choice(["constant", "reflect", "edge", "wrap"])
    pads = [n for _ in "lh" for n in (0, 0, *(r.randint(-(mode != "wrap"), 2) for _ in axes))]
    return f'Pad <mode = "{mode}"> (x, p)', dict(p=pads)


def slice_(r, axes):
    def bounds():
        return [r.choice([0, 1, 3, 8, -1, -4, -9, 50, -50]) for _ in axes]

    steps = [r.choice([1, 1, 2, -1, -3]) for _ in axes]
    return "Slice (x, s, e, a, t)", dict(s=bounds(), e=bounds(), a=[2 + i for i in axes], t=steps)


def reduce(r, axes):
    op = r.choice(["ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp"])
    chosen = r.sample(range(-2 - len(axes), 0), r.randint(1, len(axes) + 1))
    return f"{op} <keepdims = {r.randrange(2)}> (x, a)", dict(a=chosen)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--draws", type=int, required=True)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

makers, failures = [conv, pool, resize, pad, slice_, reduce], 0
for number in range(options.draws):
    r = random.Random(f"{options.seed} {number}")
    axes = range(r.randint(1, 3))
    node, weights = makers[number % len(makers)](r, axes)
    shape = [r.randint(1, 2), 4, *(r.randint(5, 11) for _ in axes)]
    declared = ["?" if i != 1 and r.random() < 0.6 else str(e) for i, e in enumerate(shape)]
    text = f"(float[{','.join(declared)}] x) => (float[] y) {{ y = {node} }}"
    proto = parse(text, 22, **weights)
    try:
        compare(proto, convnd.onnx.load(proto, fallback=False), draw(shape))
    except Exception as error:
        failures += 1
        print(f"FAIL {number}: {text} {weights} {shape}: {' '.join(str(error).split())[:200]}")
sys.exit(failures > 0)
