# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: env CONVND_SPECIALIZE=always %python %s 12
# RUN: %if large %{ env CONVND_SPECIALIZE=always %python %s 400 %}
"""Arrays with gaps are read in place. The gaps hold NaN, and the pages after them are unmapped."""

import ctypes
import mmap
import random
import sys

import arrays
import convnd
import numpy as np
from convnd._kinds import NUMPY

NUMPY.copy = None


def draw_slice(shape):
    order = random.choice([list(range(len(shape))), [0, *range(2, len(shape)), 1]])[: len(shape)]
    strides, pitch = [0] * len(shape), 4
    for dim in reversed(order if len(shape) > 1 else [0]):
        step = random.choice([1, 1, 1, 2, 3])
        strides[dim] = pitch * step
        pitch *= (shape[dim] - 1) * step + 1 + random.choice([0, 0, 1, 5, 16])
    span = 4 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    size = -(-span // mmap.PAGESIZE) * mmap.PAGESIZE
    guard = -(-pitch // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = mmap.mmap(-1, size + guard)
    pages = np.frombuffer(memory, np.float32, size // 4)
    pages[:] = np.nan
    end = ctypes.c_void_p(pages.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(end, ctypes.c_size_t(guard), 0) == 0
    array = np.ndarray(shape, np.float32, pages, size - span, strides)
    array[...] = arrays.draw(*shape)
    return array


for seed in range(int(sys.argv[1])):
    random.seed(seed)
    rank, name = random.randint(1, 3), random.choice(["conv", "conv", "conv_transpose"])
    groups, c, k = random.choice([(1, 3, 8), (1, 16, 20), (2, 4, 4), (24, 1, 1), (1, 1, 1)])
    taps = [random.choice([1, 3]) for _ in range(rank)]
    x = draw_slice([random.randint(1, 2), groups * c, *(random.randint(3, 19) for _ in taps)])
    w = draw_slice([groups * k, c, *taps] if name == "conv" else [groups * c, k, *taps])
    operands = x, w, draw_slice([groups * k])
    options = {"stride": random.randint(1, 2), "padding": random.randint(0, 1), "groups": groups}
    print(seed, name, x.shape, x.strides, w.shape, w.strides, options, flush=True)
    expected = getattr(arrays, name)(*operands, **options)
    arrays.close(getattr(convnd, name)(*operands, **options), expected)
