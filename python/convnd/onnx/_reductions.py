# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Reductions, norms and softmax."""

from collections.abc import Callable

from .. import _graph as G
from .._graph import Scalar
from .._graph import scalar as S
from ._node import Node, Unsupported, element_type, handles
from ._shapes import flatten

_Step = Callable[[Scalar], Scalar]
# What is done to each element, how they are combined, and what is done to the result.
_REDUCTIONS: dict[str, tuple[_Step | None, str, _Step | None]] = {
    "ReduceSum": (None, "sum", None),
    "ReduceProd": (None, "prod", None),
    "ReduceMax": (None, "max", None),
    "ReduceMin": (None, "min", None),
    "ReduceL1": (abs, "sum", None),
    "ReduceL2": (lambda v: v * v, "sum", S.sqrt),
    "ReduceSumSquare": (lambda v: v * v, "sum", None),
    "ReduceLogSum": (None, "sum", S.log),
}


def _axes(node: Node, x: G.Tensor) -> tuple[list[int], bool]:
    everything = [] if node.attribute("noop_with_empty_axes") else [*range(x.rank)]
    return node.numbers("axes", 1) or everything, bool(node.attribute("keepdims", 1))


def _reduce(op: str, x: G.Tensor, axes: list[int], keepdims: bool) -> G.Tensor:
    before, kind, after = _REDUCTIONS[op]
    wide = G.compute_type(x.dtype)
    y = G.reduce(kind, G.apply(before, x, dtype=wide) if before else x, axes, keepdims, wide)
    return G.apply(after, y, dtype=x.dtype) if after else y.to(x.dtype)


@handles(*_REDUCTIONS)
def _reduction(node: Node) -> G.Tensor:
    return _reduce(node.proto.op_type, node[0], *_axes(node, node[0]))


@handles("ReduceMean")
def _mean(node: Node) -> G.Tensor:
    return G.mean(node[0], *_axes(node, node[0]))


@handles("ReduceLogSumExp")
def _log_sum_exp(node: Node) -> G.Tensor:
    x = node[0]
    (axes, keepdims), wide = _axes(node, x), G.compute_type(x.dtype)
    peak = G.reduce("max", x, axes, True, wide)
    peak = G.apply(lambda p: S.where((p - p).equals(0), p, 0), peak)
    total = G.reduce("sum", G.apply(lambda v, p: S.exp(v - p), x, peak), axes, True)
    y = G.apply(lambda t, p: S.log(t) + p, total, peak, dtype=x.dtype)
    return y if keepdims else y.squeeze(axes)


@handles("ArgMax", "ArgMin")
def _argument(node: Node) -> G.Tensor:
    x, last = node[0], node.attribute("select_last_index")
    axis = x.axis(node.attribute("axis", 0))
    best = G.reduce(node.proto.op_type[3:].lower(), x, [axis], True)
    index = G.tabulate(node.graph, [x.shape[axis]], lambda _, at: at[0], "i64")

    def candidate(v: Scalar, b: Scalar, i: Scalar) -> Scalar:
        return S.where(v.equals(b) | v.differs(v), i, 0 if last else x.shape[axis])

    found = G.apply(candidate, x, best, index.per_channel(x.rank, axis))
    return G.reduce("max" if last else "min", found, [axis], node.attribute("keepdims", 1))


@handles("Softmax", "LogSoftmax")
def _softmax(node: Node) -> G.Tensor:
    x, log = node[0], node.proto.op_type == "LogSoftmax"
    if node.opset >= 13:
        return G.softmax(x, node.attribute("axis", -1), log)
    return G.reshape(G.softmax(flatten(x, x.axis(node.attribute("axis", 1))), 1, log), x.shape)


@handles("BatchNormalization")
def _batch_norm(node: Node) -> list[G.Tensor]:
    x, scale, bias, centre, variance = (node[i] for i in range(5))
    running = []
    if node.attribute("training_mode"):
        kept, batch = node.attribute("momentum", 0.9), G.moments(x, [0, *range(2, x.rank)])
        for old, new in zip((centre, variance), batch, strict=True):
            running.append((old * kept + new * (1 - kept)).to(old.dtype))
        centre, variance = batch
    elif any(map(node.wants, range(1, 5))):
        raise Unsupported("training mode before opset 14")
    epsilon = node.attribute("epsilon", 1e-5)
    return [G.batch_norm(x, centre, variance, epsilon, scale, bias), *running]


def _spread(by_group: G.Tensor, channels: G.Extent) -> G.Tensor:
    (groups,) = by_group.shape
    return G.reshape(by_group.unsqueeze([1]).broadcast_to([groups, channels // groups]), [channels])


@handles("InstanceNormalization")
def _instance_norm(node: Node) -> G.Tensor:
    x, epsilon = node[0], node.attribute("epsilon", 1e-5)
    # Exporters write a group norm as an instance norm between two reshapes.
    source, groups = G.before_reshape(x), x.shape[1]
    if source.rank > x.rank and source.shape[0] == x.shape[0] and isinstance(groups, int):
        channels = source.shape[1]
        if isinstance(channels, int) and groups and channels % groups == 0:
            scale, bias = (_spread(node[i], channels) for i in (1, 2))
            return G.reshape(G.group_norm(source, groups, epsilon, scale, bias), x.shape)
    scale, bias = node[1].per_channel(x.rank), node[2].per_channel(x.rank)
    return G.normalize(x, range(2, x.rank), epsilon, scale, bias)


@handles("GroupNormalization")
def _group_norm(node: Node) -> G.Tensor:
    x, groups, scale, bias = node[0], node.attribute("num_groups"), node[1], node[2]
    if node.opset < 21:
        scale, bias = _spread(scale, x.shape[1]), _spread(bias, x.shape[1])
    return G.group_norm(x, groups, node.attribute("epsilon", 1e-5), scale, bias)


@handles("LayerNormalization")
def _layer_norm(node: Node) -> list[G.Tensor]:
    x, epsilon = node[0], node.attribute("epsilon", 1e-5)
    axes = range(x.axis(node.attribute("axis", -1)), x.rank)
    results = [G.layer_norm(x, axes.start, epsilon, node[1], node.optional(2))]
    if node.wants(1) or node.wants(2):
        centre, variance = G.moments(x, axes)
        factor = G.apply(lambda v: S.rsqrt(v + epsilon), variance)
        dtype = element_type(node.attribute("stash_type", 1))
        results += [v.to(dtype).unsqueeze(axes) for v in (centre, factor)]
    return results


@handles("RMSNormalization")
def _rms_norm(node: Node) -> G.Tensor:
    x, epsilon = node[0], node.attribute("epsilon", 1e-5)
    squares = G.apply(lambda v: v * v, x, dtype=G.compute_type(x.dtype))
    power = G.mean(squares, range(x.axis(node.attribute("axis", -1)), x.rank), True)
    factor = G.apply(lambda p: S.rsqrt(p + epsilon), power)
    return G.apply(lambda v, f, s: v * f * s, x, factor, node[1], dtype=node[1].dtype)


@handles("MeanVarianceNormalization")
def _mean_variance_norm(node: Node) -> G.Tensor:
    x, axes = node[0], node.attribute("axes", [0, 2, 3])
    centre, variance = (m.unsqueeze(axes) for m in G.moments(x, axes))
    epsilon = node.attribute("epsilon", 1e-9)
    return G.apply(
        lambda v, m, s: (v - m) / (S.sqrt(s) + epsilon), x, centre, variance, dtype=x.dtype
    )


@handles("LpNormalization")
def _lp_norm(node: Node) -> G.Tensor:
    x = node[0]
    norm = _reduce(f"ReduceL{node.attribute('p', 2)}", x, [node.attribute("axis", -1)], True)
    return G.apply(lambda v, n: S.where(n.equals(0), 0, v / n), x, norm)


@handles("LRN")
def _local_response_norm(node: Node) -> G.Tensor:
    x, size = node[0], node.attribute("size")
    alpha, beta = node.attribute("alpha", 1e-4), node.attribute("beta", 0.75)
    bias = node.attribute("bias", 1.0)
    squares = G.apply(lambda v: v * v, x, dtype=G.compute_type(x.dtype)).unsqueeze([1])
    window = [size] + [1] * (x.rank - 2)
    padding = [((size - 1) // 2, size // 2)] + [(0, 0)] * (x.rank - 2)
    power = G.pool("average", squares, window, padding=padding, count_padding=True).squeeze([1])
    return G.apply(lambda v, p: v / (p * alpha + bias) ** beta, x, power, dtype=x.dtype)
