# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s
"""A resize by `scales` has PyTorch's extent, floor(I * scale) in f64, where I is dynamic too."""

import convnd
import numpy as np

SCALES = [0.7, 2.3, 0.29, 1 / 3, 1.1, 0.1 + 0.2, float(np.float32(0.7)), 2**0.5]
SIZES = [*range(4, 400), 1400, 44100, 96000, 1 << 17]


def module(size, extents):
    types = [f"tensor<{extent}xi8>" for extent in extents]
    ops = (
        f"%{i} = convnd.resize nearest %x layout [0] scales [{scale:.17e}]"
        f" : (tensor<{size}xi8>) -> {types[i]}\n"
        for i, scale in enumerate(SCALES)
    )
    results = ", ".join(f"%{i}" for i in range(len(SCALES)))
    return f"""func.func @f(%x: tensor<{size}xi8>) -> ({", ".join(types)}) {{
      {"".join(ops)} return {results} : {", ".join(types)} }}"""


def extents_of(size):
    return [int(size * scale) for scale in SCALES]


assert extents_of(90)[0] == 62
dynamic = module("?", "?" * len(SCALES))
for function, sizes in [
    (convnd.compile(dynamic), SIZES),
    (convnd.compile(dynamic, target="interpreter"), [10, 90, 100, 170]),
    (convnd.compile(module(90, extents_of(90))), [90]),
]:
    for size in sizes:
        results = function(np.zeros(size, np.int8))
        assert [len(result) for result in results] == extents_of(size), size
