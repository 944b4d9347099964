# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions and matrix products, which all become `convnd.conv`."""

from collections.abc import Sequence

from .. import _syntax
from .._layout import channels_last
from .._syntax import Conv, spell_layout
from .dims import Dim, Extent, product
from .dtypes import DType, GraphError, compute_type, is_float
from .lookups import Padded, pad
from .reductions import reduce
from .shapes import reshape
from .spatial import per_axis, with_layout
from .tensor import Tensor, apply, broadcast_shapes, tensor_type

ZeroPoints = tuple[Tensor | int, Tensor | int]

# With fewer channels, vectors are better laid along an axis.
_MIN_CHANNELS = 8


def _result_type(x: Tensor, dtype: DType) -> DType:
    return dtype or (x.dtype if is_float(x.dtype) else "i32")


def _emit(
    op: Conv,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    shape: Sequence[Extent],
    dtype: DType,
    is_image: bool = False,
) -> Tensor:
    """The dimensions of an image are the batch, the channels and the axes."""
    graph = x.graph
    operands = with_layout(x, op.input), with_layout(w, op.filter)
    values, types, layouts = map(list, zip(*operands, strict=True))
    if bias:
        bias = bias.to("f32" if dtype.startswith("f8") else dtype)
        values, types = [*values, bias.value], [*types, bias.type]
    order = tuple(range(len(shape)))
    if is_image and graph.chooses_layouts and shape[1] not in range(_MIN_CHANNELS):
        order = channels_last(len(shape))
    stored = [shape[i] for i in order]
    types.append(tensor_type(stored, dtype))
    layouts.append(spell_layout(op.result, order))
    result = graph.emit(op.spell(values, types, layouts))
    return Tensor.of(graph, result, stored, dtype).unpermute(order)


def _window(
    x: Tensor,
    w: Tensor,
    strides: Sequence[int] | None,
    padding: Sequence[tuple[Extent, Extent]] | None,
    dilations: Sequence[int] | None,
    groups: int,
) -> tuple[list[int], list[tuple[Extent, Extent]], list[int]]:
    if x.rank < 2 or x.rank != w.rank:
        raise GraphError(f"the input {x.type} and the filter {w.type} need one rank, of 2 or more")
    count = x.rank - 2
    if padding is not None and len(padding) != count:
        raise GraphError(f"padding must be {count} pairs, not {list(padding)}")
    if groups < 1 or isinstance(w.shape[0], int) and w.shape[0] % groups:
        raise GraphError(f"the filter {w.type} cannot have {groups} groups")
    pads = list(padding or [(0, 0)] * count)
    return per_axis("strides", strides, count), pads, per_axis("dilations", dilations, count)


def conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int] | None = None,
    padding: Sequence[tuple[Extent, Extent]] | None = None,
    dilations: Sequence[int] | None = None,
    groups: int = 1,
    padding_mode: str = "constant",
    zero_points: ZeroPoints = (0, 0),
    dtype: DType = "",
) -> Tensor:
    strides, pads, dilations = _window(x, w, strides, padding, dilations, groups)
    x.graph.require_equal(x.shape[1], w.shape[1] * groups, "the input's and the filter's channels")
    none: list[tuple[Extent, Extent]] = [(0, 0)] * x.rank
    if isinstance(x, Padded) and [*x.amounts[:2], *pads] == none:
        pads, padding_mode, x = list(x.amounts[2:]), x.mode, x.source
    if any(isinstance(amount, Dim) for pair in pads for amount in pair):
        x, pads = pad(x, none[:2] + pads, padding_mode, zero_points[0]), none[2:]

    shape = [x.shape[0], w.shape[0]]
    for i, (low, high) in enumerate(pads):
        room = x.shape[2 + i] + low + high - (w.shape[2 + i] - 1) * dilations[i] - 1
        if isinstance(room, int) and room < 0:
            raise GraphError(f"the window must fit in the padded input on axis {i}")
        shape.append(room // strides[i] + 1)
    modes = ["constant" if pair == (0, 0) else padding_mode for pair in pads]
    points = [f"{z.value} : {z.type}" if isinstance(z, Tensor) else z for z in zero_points]
    op = _syntax.forward(groups, strides, dilations, pads, modes, points)
    return _emit(op, x, w, bias, shape, _result_type(x, dtype), is_image=True)


def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int] | None = None,
    padding: Sequence[tuple[Extent, Extent]] | None = None,
    output_padding: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    groups: int = 1,
    dtype: DType = "",
) -> Tensor:
    """As in PyTorch and ONNX, `padding` crops the result."""
    strides, crops, dilations = _window(x, w, strides, padding, dilations, groups)
    x.graph.require_equal(x.shape[1], w.shape[0], "the input's and the filter's channels")
    extra = list(output_padding or [0] * len(crops))
    if len(extra) != len(crops):
        raise GraphError(f"output_padding must be {len(crops)} numbers, not {extra}")
    shape, taps, net = [x.shape[0], w.shape[1] * groups], [], []
    for i, (low, high) in enumerate(crops):
        count = w.shape[2 + i]
        if isinstance(count, Dim) or isinstance(low, Dim) or isinstance(high, Dim):
            raise GraphError("a transposed convolution needs static taps and padding")
        taps.append(count)
        net.append((low, high - extra[i]))
        whole = (x.shape[2 + i] - 1) * strides[i] + (count - 1) * dilations[i] + 1
        shape.append(whole - sum(net[-1]))
        if isinstance(last := shape[-1], int) and last < 1:
            raise GraphError(f"the padding crops all of axis {i}")
    op = _syntax.transposed(groups, strides, dilations, net, taps)
    return _emit(op, x, w, bias, shape, _result_type(x, dtype), is_image=True)


def conv_filter_gradient(
    x: Tensor,
    dy: Tensor,
    taps: Sequence[int],
    *,
    strides: Sequence[int],
    padding: Sequence[tuple[int, int]],
    dilations: Sequence[int],
    groups: int = 1,
) -> Tensor:
    """The keywords are those of the `conv` that made `dy`'s shape from `x`."""
    pads = []
    for i, (low, _) in enumerate(padding):
        covered = (taps[i] - 1) * dilations[i] + (dy.shape[2 + i] - 1) * strides[i] + 1
        pads.append([low, covered - x.shape[2 + i] - low])
        if isinstance(pads[-1][1], Dim):
            raise GraphError("a filter's gradient needs static spatial extents")
    op = _syntax.filter_gradient(groups, strides, dilations, pads)
    return _emit(op, x, dy, None, [dy.shape[1], x.shape[1] // groups, *taps], x.dtype)


def matmul(a: Tensor, b: Tensor, bias: Tensor | None = None, dtype: DType = "") -> Tensor:
    """As `numpy.matmul`, plus a bias that is broadcast to the result."""
    if a.rank == 0 or b.rank == 0:
        raise GraphError(f"cannot multiply {a.type} by {b.type}")
    if a.rank == 1 or b.rank == 1:
        y = matmul(a.unsqueeze([0] * (a.rank == 1)), b.unsqueeze([1] * (b.rank == 1)), None, dtype)
        y = y.squeeze([-2] * (a.rank == 1) + [-1] * (b.rank == 1))
        return y + bias if bias else y
    graph, columns = a.graph, b.shape[-1]
    graph.require_equal(a.shape[-1], b.shape[-2], "the inner extents of a matrix product")
    batch = broadcast_shapes(graph, [a.shape[:-2], b.shape[:-2]])
    shape, groups = [*batch, a.shape[-2], columns], product(batch)
    fast = is_float(a.dtype) or a.dtype in ("i8", "ui8")
    dtype = _result_type(a, dtype) if fast else dtype or a.dtype

    if fast and b.rank == 2 and 0 not in shape:
        # A linear layer is a convolution with one tap, so its input needs no reshape.
        rows = ["n", *map(str, range(a.rank - 2))]
        inner = bias if bias and bias.shape == (columns,) else None
        y = _emit(Conv((*rows, "c"), ("c", "k"), (*rows, "k")), a, b, inner, shape, dtype)
        return y + bias if bias and not inner else y
    a, b = (x.broadcast_to([*batch, *x.shape[-2:]]) for x in (a, b))
    if fast and isinstance(groups, int) and groups > 0:
        a, b = (reshape(x, [groups, *x.shape[-2:]]) for x in (a, b))
        op = Conv(("g", "n", "c"), ("g", "c", "k"), ("g", "n", "k"))
        y = reshape(_emit(op, a, b, None, [groups, *shape[-2:]], dtype), shape)
    else:
        wide = compute_type(dtype)
        a, b = a.unsqueeze([-1]), b.unsqueeze([-3])
        terms = apply(lambda u, v: u.to(wide) * v.to(wide), a, b, dtype=wide)
        y = reduce("sum", terms, [-2]).to(dtype)
    return y + bias if bias else y
