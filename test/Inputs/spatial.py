# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Pooling and resizing in NumPy, axis by axis, on [n, c, axes...] arrays of float64."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass
class Window:
    taps: int
    stride: int = 1
    dilation: int = 1
    lo: int = 0
    hi: int = 0

    def positions(self, size, ceil_mode):
        """[o, t]: where each tap lies. Windows are tried one by one, not counted."""
        offsets, rows = np.arange(self.taps) * self.dilation, []
        start = -self.lo
        while True:
            overhang = start + offsets[-1] - (size + self.hi - 1)
            if not (overhang < self.stride and start < size if ceil_mode else overhang <= 0):
                return np.array(rows, int).reshape(-1, self.taps)
            rows.append(start + offsets)
            start += self.stride


def pool(x, kind, windows, ceil_mode=False, count_padding=False, least=-np.inf):
    counts = np.ones([1] * x.ndim)
    for dim, window in enumerate(windows, 2):
        size = x.shape[dim]
        at = window.positions(size, ceil_mode)
        inside = (at >= 0) & (at < size)
        shape = [*at.shape, *[1] * (x.ndim - dim - 1)]
        taken = np.take(x, at.clip(0, size - 1), dim)
        if kind == "max":
            x = np.where(inside.reshape(shape), taken, least).max(dim + 1)
        else:
            x = np.where(inside.reshape(shape), taken, 0).sum(dim + 1)
            counted = at < size + window.hi if count_padding else inside
            counts = counts * counted.reshape(shape).sum(1)
    return x / np.maximum(counts, 1)


def locate(size, extent, scale, coordinates, dtype):
    o = np.arange(extent, dtype=dtype)
    if coordinates == "align_corners":
        return o * (dtype(size - 1) / dtype(max(extent - 1, 1)))
    ratio = dtype(1 / scale) if scale else dtype(size) / dtype(max(extent, 1))
    return o * ratio if coordinates == "asymmetric" else (o + dtype(0.5)) * ratio - dtype(0.5)


ROUNDINGS = {
    "half_up": lambda x: np.floor(x + 0.5),
    "half_down": lambda x: np.ceil(x - 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def resize(x, kind, extents=None, scales=None, coordinates="half_pixel", rounding="half_up"):
    for axis, size in enumerate(x.shape[2:]):
        scale = scales and scales[axis]
        extent = math.floor(size * scale) if scale else extents[axis]
        at = locate(
            size, extent, scale, coordinates, np.float32 if kind == "nearest" else np.float64
        )
        if kind == "nearest":
            x = np.take(x, ROUNDINGS[rounding](at).astype(int).clip(0, size - 1), axis + 2)
        else:
            # Column j holds how much element j weighs in each output.
            weights = [np.interp(at, np.arange(size), row) for row in np.eye(size)]
            x = np.moveaxis(np.tensordot(x, np.array(weights), (axis + 2, 0)), -1, axis + 2)
    return x
