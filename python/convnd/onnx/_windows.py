# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions, matrix products and pools."""

import itertools
from collections.abc import Sequence

from .. import _graph as G
from .._graph import Scalar
from .._graph import scalar as S
from ._node import Node, handles, static
from ._quantization import round_to


class _Window:
    """A node's attributes, with their defaults."""

    def __init__(self, node: Node, taps: Sequence[G.Extent]) -> None:
        count = len(taps)
        self.mode = node.attribute("auto_pad", "NOTSET")
        if self.mode not in ("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"):
            raise ValueError(f"auto_pad cannot be {self.mode!r}")
        self.strides: list[int] = node.attribute("strides") or [1] * count
        self.dilations: list[int] = node.attribute("dilations") or [1] * count
        pads = self.mode != "VALID" and node.attribute("pads") or [0] * 2 * count
        if not len(self.strides) == len(self.dilations) == len(pads) / 2 == count:
            raise ValueError(f"the strides, dilations and pads must be for {count} axes")
        self.pads: list[tuple[int, int]] = list(zip(pads[:count], pads[count:], strict=True))
        self.spans = [(f - 1) * d + 1 for f, d in zip(taps, self.dilations, strict=True)]

    def split(self, totals: Sequence[G.Extent]) -> list[tuple[int, int]]:
        lows = [t // 2 if self.mode == "SAME_UPPER" else t - t // 2 for t in static(totals)]
        return [(low, total - low) for low, total in zip(lows, static(totals), strict=True)]

    def padding(self, x: G.Tensor) -> list[tuple[int, int]]:
        if not self.mode.startswith("SAME"):
            return self.pads
        axes = zip(x.shape[2:], self.spans, self.strides, strict=True)
        return self.split([G.max_extent(span - 1 - (size - 1) % s, 0) for size, span, s in axes])


def _convolve(
    node: Node,
    x: G.Tensor,
    w: G.Tensor,
    bias: G.Tensor | None,
    zero_points: tuple[G.Tensor | int, G.Tensor | int] = (0, 0),
) -> G.Tensor:
    window = _Window(node, w.shape[2:])
    return G.conv(
        x,
        w,
        bias,
        strides=window.strides,
        padding=window.padding(x),
        dilations=window.dilations,
        groups=node.attribute("group", 1),
        zero_points=zero_points,
    )


def _zero_point(node: Node, index: int) -> G.Tensor | int:
    value = node.operand(index) if node.has(index) else 0
    if not isinstance(value, G.Tensor):
        return int(value)
    return G.reshape(value, []) if G.product(value.shape) == 1 else value


def _requantize(
    node: Node, sums: G.Tensor, x_scale: G.Tensor | float, w_scale: G.Tensor
) -> G.Tensor:
    dtype = node[7].dtype
    factor = G.apply(lambda x, w, y: x * w / y, x_scale, w_scale, node.operand(6), dtype="f32")
    return G.apply(
        lambda v, f, z: round_to(v * f, z, dtype), sums, factor, node.operand(7), dtype=dtype
    )


@handles("Conv")
def _conv(node: Node) -> G.Tensor:
    return _convolve(node, node[0], node[1], node.optional(2))


@handles("ConvInteger")
def _conv_integer(node: Node) -> G.Tensor:
    return _convolve(node, node[0], node[1], None, (_zero_point(node, 2), _zero_point(node, 3)))


def convolve_quantized(node: Node) -> G.Tensor:
    """A QLinearConv whose scales and zero points may be known only at run time."""
    zero_points = _zero_point(node, 2), _zero_point(node, 5)
    sums = _convolve(node, node[0], node[3], node.optional(8), zero_points)
    return _requantize(node, sums, node.operand(1), node[4].per_channel(sums.rank))


@handles("ConvTranspose")
def _conv_transpose(node: Node) -> G.Tensor:
    x, w = node[0], node[1]
    window = _Window(node, static(w.shape[2:]))
    extra = node.attribute("output_padding") or [0] * (w.rank - 2)
    pads, wanted = window.pads, node.attribute("output_shape")
    if wanted or window.mode.startswith("SAME"):
        totals = []
        for i, (stride, span) in enumerate(zip(window.strides, window.spans, strict=True)):
            size = wanted[i - len(extra)] if wanted else x.shape[2 + i] * stride
            totals.append((x.shape[2 + i] - 1) * stride + span + extra[i] - size)
        pads = window.split(totals)
        if wanted:
            # A result that is longer than the natural one grows at its end.
            pads = [(0, sum(pair)) if sum(pair) < 0 else pair for pair in pads]
    return G.conv_transpose(
        x,
        w,
        node.optional(2),
        strides=window.strides,
        padding=pads,
        output_padding=extra,
        dilations=window.dilations,
        groups=node.attribute("group", 1),
    )


@handles("MatMul")
def _matmul(node: Node) -> G.Tensor:
    return G.matmul(node[0], node[1])


@handles("Gemm")
def _gemm(node: Node) -> G.Tensor:
    a, b = (
        x.transpose(-2, -1) if node.attribute(name) and x.rank > 1 else x
        for x, name in ((node[0], "transA"), (node[1], "transB"))
    )
    alpha, beta = node.attribute("alpha", 1.0), node.attribute("beta", 1.0)
    bias = node.optional(2) if beta else None
    if alpha == beta == 1:
        return G.matmul(a, b, bias)
    return G.apply(lambda y, c: y * alpha + c * beta, G.matmul(a, b), bias or 0, dtype=a.dtype)


def _multiply_integers(
    a: G.Tensor, b: G.Tensor, a_zero: G.Tensor | int, b_zero: G.Tensor | int
) -> G.Tensor:
    """The sum of (a - p)(b - q) is that of ab - q(a - p) - pb, so the product stays 8-bit."""
    if a.rank == 1 or b.rank == 1:
        rows, columns = a.unsqueeze([0] * (a.rank == 1)), b.unsqueeze([1] * (b.rank == 1))
        y = _multiply_integers(rows, columns, a_zero, b_zero)
        return y.squeeze([-2] * (a.rank == 1) + [-1] * (b.rank == 1))
    if isinstance(a_zero, G.Tensor) and a_zero.rank == 1:
        a_zero = a_zero.unsqueeze([1])
    a_sums, b_sums = G.reduce("sum", a, [-1], True, "i32"), G.reduce("sum", b, [-2], True, "i32")

    def correct(y: Scalar, row: Scalar, column: Scalar, p: Scalar | int, q: Scalar | int) -> Scalar:
        return y - (row - y.body.constant(p, "i32") * a.shape[-1]) * q - column * p

    return G.apply(correct, G.matmul(a, b), a_sums, b_sums, a_zero, b_zero)


@handles("MatMulInteger")
def _matmul_integer(node: Node) -> G.Tensor:
    return _multiply_integers(node[0], node[1], _zero_point(node, 2), _zero_point(node, 3))


def multiply_quantized(node: Node) -> G.Tensor:
    """A QLinearMatMul of any shapes and parameters."""
    sums = _multiply_integers(node[0], node[3], _zero_point(node, 2), _zero_point(node, 5))
    a_scale = node[1]
    return _requantize(node, sums, a_scale.unsqueeze([1] * (a_scale.rank == 1)), node[4])


def _pool(node: Node, kind: str, x: G.Tensor, count_padding: bool = False) -> G.Tensor:
    taps = node.attribute("kernel_shape")
    window = _Window(node, taps)
    ceil_mode = bool(node.attribute("ceil_mode")) and window.mode in ("NOTSET", "")
    padding = window.padding(x)
    axes = zip(x.shape[2:], padding, window.spans, window.strides, strict=True)
    rooms = [(size + sum(pads) - span, stride) for size, pads, span, stride in axes]
    # A window that is just one stride too long leaves no results, however the quotient is rounded.
    if any(room == -stride for room, stride in rooms):
        extents = [(room + (stride - 1) * ceil_mode) // stride + 1 for room, stride in rooms]
        for extent in extents:
            node.graph.require_natural(extent, "the window must fit in the padded input")
        return node.graph.full([*x.shape[:2], *extents], 0, x.dtype)
    return G.pool(
        kind, x, taps, window.strides, padding, window.dilations, ceil_mode, count_padding
    )


def _find_maxima(node: Node, x: G.Tensor, y: G.Tensor) -> G.Tensor:
    """The flat position in `x` of the first element of each window that is its maximum."""
    taps = node.attribute("kernel_shape")
    window = _Window(node, taps)
    padding, axes = window.padding(x), range(len(taps))

    def element(body: S.Body, at: list[Scalar]) -> Scalar:
        found, peak = body.constant(-1, "index"), y.at(body, at)
        for tap in reversed(list(itertools.product(*map(range, taps)))):
            flat, inside, index = at[0] * x.shape[1] + at[1], body.constant(True, "i1"), []
            for i in axes:
                position = at[2 + i] * window.strides[i] + tap[i] * window.dilations[i]
                index.append(S.clamp(position - padding[i][0], 0, x.shape[2 + i] - 1))
                inside &= index[i].equals(position - padding[i][0])
            for i in axes[:: -1 if node.attribute("storage_order") else 1]:
                flat = flat * x.shape[2 + i] + index[i]
            value = x.at(body, [*at[:2], *index])
            found = S.where(inside & (value.equals(peak) | value.differs(value)), flat, found)
        return found

    return G.tabulate(node.graph, y.shape, element, "i64")


@handles("MaxPool")
def _max_pool(node: Node) -> list[G.Tensor]:
    y = _pool(node, "max", node[0])
    return [y, _find_maxima(node, node[0], y)] if node.wants(1) else [y]


@handles("AveragePool")
def _average_pool(node: Node) -> G.Tensor:
    return _pool(node, "average", node[0], bool(node.attribute("count_include_pad")))


@handles("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(node: Node) -> G.Tensor:
    return G.global_pool("max" if "Max" in node.proto.op_type else "average", node[0])


@handles("LpPool", "GlobalLpPool")
def _lp_pool(node: Node) -> G.Tensor:
    x, p, taps = node[0], node.attribute("p", 2), node.attribute("kernel_shape")
    powers = G.apply(lambda v: abs(v) ** p, x, dtype=G.compute_type(x.dtype))
    if taps is None:
        sums = G.reduce("sum", powers, range(2, x.rank), True)
    else:
        # A window that overhangs the padding averages fewer elements, so it gets padding too.
        window, extents = _Window(node, taps), _pool(node, "max", x).shape[2:]
        padding = []
        for i, (low, high) in enumerate(window.padding(x)):
            reach = (extents[i] - 1) * window.strides[i] + window.spans[i] - x.shape[2 + i] - low
            padding.append(
                (low, max(high, *static([reach] if node.attribute("ceil_mode") else [0])))
            )
        sums = G.pool(
            "average", powers, taps, window.strides, padding, window.dilations, False, True
        )
        sums *= G.product(taps)
    return G.apply(lambda s: s ** (1 / p), sums, dtype=x.dtype)
