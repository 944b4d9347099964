# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The formula of convnd.conv in NumPy, in float64. It shares nothing with the compiler."""

import math
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "i1": np.bool_,
    "i8": np.int8,
    "ui8": np.uint8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
}


def is_float(type_):
    return "f" in type_


def rounded(values, type_):
    """`values` rounded to a type, in the dtype that .npy files use for it."""
    values = np.asarray(values).astype(DTYPES[type_])
    return values.astype(np.float32) if type_.startswith(("bf", "f8")) else values


def ulp(values, type_):
    """An upper bound on the spacing of a type's numbers around `values`."""
    info = ml_dtypes.finfo(DTYPES[type_])
    return np.maximum(np.abs(values), float(info.smallest_normal)) * float(info.eps)


@dataclass
class Axis:
    input: int
    filter: int
    stride: int = 1
    dilation: int = 1
    lo: int = 0
    hi: int = 0
    input_dilation: int = 1
    repeat: int = 1
    reverse: bool = False
    mode: str = "constant"
    extent: int | None = None

    @property
    def room(self):
        dilated = (self.input * self.repeat - 1) * self.input_dilation + 1
        return dilated + self.lo + self.hi - (self.filter - 1) * self.dilation - 1

    @property
    def output(self):
        return self.room // self.stride + 1 if self.extent is None else self.extent

    def sources(self):
        """[o, t]: the input element that filter element t meets, or -1 for none."""
        taps = np.arange(self.filter)[:: -1 if self.reverse else 1]
        at = np.arange(self.output)[:, None] * self.stride + taps * self.dilation - self.lo
        elements = np.repeat(np.arange(self.input), self.repeat)
        line = np.full(max(0, (len(elements) - 1) * self.input_dilation + 1), -1)
        line[:: self.input_dilation] = elements
        margin = int(np.abs(at).max(initial=0)) + 1
        if self.mode == "constant":
            return np.pad(line, margin, constant_values=-1)[at + margin]
        mode = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[self.mode]
        return np.pad(line, margin, mode=mode)[at + margin]


@dataclass
class Conv:
    """A layout is a list of dimensions, each a tuple of roles: "n", "g", "c", "k" or an axis."""

    n: int
    g: int
    c: int
    k: int
    axes: list
    layouts: tuple
    types: tuple = ("f32", "f32", "f32")
    bias: bool = False
    padding_value: float = 0.0
    # Each an integer, or for the filter an array over (g, k).
    zero_points: list = field(default_factory=lambda: [0, 0])

    def extents(self, tensor):
        """The extent of each role of tensor 0, 1 or 2, in the order that `sums` uses."""
        spatial = {i: (a.input, a.filter, a.output)[tensor] for i, a in enumerate(self.axes)}
        if tensor == 1:
            return {"g": self.g, **spatial, "c": self.c, "k": self.k}
        channels = {"c": self.c} if tensor == 0 else {"k": self.k}
        return {"n": self.n, **spatial, "g": self.g, **channels}

    def shape(self, tensor):
        extents = self.extents(tensor)
        return tuple(math.prod(extents[role] for role in dim) for dim in self.layouts[tensor])

    def by_role(self, array, tensor):
        """A view of a tensor with one dimension for each role, in the order of `extents`."""
        extents = self.extents(tensor)
        roles = [role for dim in self.layouts[tensor] for role in dim]
        roles += [role for role in extents if role not in roles]
        split = array.reshape([extents[role] for role in roles])
        return split.transpose([roles.index(role) for role in extents])

    @property
    def terms(self):
        return self.c * math.prod(axis.filter for axis in self.axes)

    @property
    def pixel_shape(self):
        return (self.n, *(axis.output for axis in self.axes))

    @property
    def work(self):
        return math.prod(self.pixel_shape) * self.g * self.k * self.terms

    @property
    def bias_type(self):
        return "f32" if self.types[2].startswith("f8") else self.types[2]

    def choose_pixels(self, rng, budget=2e7):
        """[1 + rank, count]: all (n, o...), or the corners and a sample if they are many."""
        shape = self.pixel_shape
        count = max(64, int(budget / max(1, self.g * self.terms * (1 + self.k / 16))))
        if math.prod(shape) <= count:
            return np.indices(shape).reshape(len(shape), math.prod(shape))
        last = np.array(shape)[:, None] - 1
        corners = np.indices([2] * len(shape)).reshape(len(shape), -1) * last
        anywhere = rng.integers(0, last + 1, (len(shape), count))
        edge = np.minimum(rng.integers(0, 3, anywhere.shape), last)
        edge = np.where(rng.random(edge.shape) < 0.5, edge, last - edge)
        return np.hstack([corners, np.where(rng.random(edge.shape) < 0.25, edge, anywhere)])

    def at_pixels(self, result, pixels):
        """[pixel, g, k] of an array that has the result's shape."""
        return self.by_role(result, 2)[tuple(pixels)]

    def patches(self, x, pixels):
        """[g, pixel, (t..., c)] of the padded input, less its zero point."""
        count, rank = pixels.shape[1], len(self.axes)
        index = [pixels[0].reshape(count, *[1] * rank)]
        real = np.ones((count, *(axis.filter for axis in self.axes)), bool)
        for i, axis in enumerate(self.axes):
            shape = [count] + [axis.filter if j == i else 1 for j in range(rank)]
            index.append(axis.sources()[pixels[1 + i]].reshape(shape))
            real &= index[-1] >= 0
        values = np.full((*real.shape, self.g, self.c), float(self.padding_value))
        if x.size:
            gathered = self.by_role(x, 0)[tuple(index)].astype(np.float64) - self.zero_points[0]
            values = np.where(real[..., None, None], gathered, values)
        return np.moveaxis(values, -2, 0).reshape(self.g, count, self.terms)

    def sums(self, x, w, b, pixels):
        """[pixel, g, k] twice: the results before rounding, and the size of their partial sums."""
        weights = self.by_role(w, 1).astype(np.float64).reshape(self.g, self.terms, self.k)
        point = np.asarray(self.zero_points[1])
        weights = weights - (point.reshape(self.g, 1, self.k) if point.ndim else point)
        start = np.zeros(self.g * self.k) if b is None else b.astype(np.float64)
        start = start.reshape(self.g, self.k)
        sums = np.zeros((pixels.shape[1], self.g, self.k))
        squares = np.zeros_like(sums)
        chunk = max(1, 2_000_000 // max(1, self.g * self.terms))
        for first in range(0, pixels.shape[1], chunk):
            part = slice(first, first + chunk)
            patches = self.patches(x, pixels[:, part])
            sums[part] = (patches @ weights).swapaxes(0, 1)
            squares[part] = (patches**2 @ weights**2).swapaxes(0, 1)
        return sums + start, np.abs(sums) + np.abs(start) + 3 * np.sqrt(squares)

    def tolerance(self, sums, sizes):
        """How far from `sums` a result may lie: one ulp, and the error of summing."""
        if not is_float(self.types[2]):
            return np.zeros_like(sums)
        unit = 2.0**-53 if "f64" in self.types else 2.0**-24
        relative = unit * (4 * math.sqrt(self.terms) + min(self.terms / 4, 2**16))
        # Tensor cores keep f8 sums in about 13 bits.
        relative += 2.0**-10 if self.types[0].startswith("f8") else 0
        return ulp(sums, self.types[2]) + relative * sizes


def layer(direction, channels_last, n, c, k, groups, axes, **more):
    """A layer as frameworks describe it: `c` and `k` are totals, and `axes` the forward ones.

    A transposed layer's padding is PyTorch's, with any output padding taken off `hi`.
    """
    c, k = c // groups, k // groups
    spatial = [(i,) for i in range(len(axes))]

    def layout(outer, inner):
        return [outer, *spatial, inner] if channels_last else [outer, inner, *spatial]

    x, y = layout(("n",), ("g", "c")), layout(("n",), ("g", "k"))
    if direction == "forward":
        return Conv(n, groups, c, k, axes, (x, layout(("g", "k"), ("c",)), y), **more)
    if direction == "filter gradient":
        swapped = [
            Axis(a.input, a.output, a.dilation, a.stride, a.lo, a.hi - a.room % a.stride)
            for a in axes
        ]
        layouts = layout(("c",), ("g", "n")), layout(("c",), ("g", "k")), layout(("g", "k"), ("n",))
        return Conv(c, groups, n, k, swapped, layouts, **more)

    gradient = {"transposed": False, "input gradient": True}[direction]
    transposed = []
    for a in axes:
        reach = (a.filter - 1) * a.dilation
        size, extra = (a.output, a.room % a.stride) if gradient else (a.input, 0)
        pads = reach - a.lo, reach - a.hi + extra
        transposed.append(Axis(size, a.filter, 1, a.dilation, *pads, a.stride, reverse=True))
    c, k = (k, c) if gradient else (c, k)
    return Conv(n, groups, c, k, transposed, (x, layout(("g", "c"), ("k",)), y), **more)
