# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions and their gradients, both ATen's and ConvNd's, and matrix products."""

from typing import Any

from torch.fx import Node

from ... import _graph as G
from .registry import per_axis, require, rule


def _get_window(
    x: G.Tensor, stride: Any, padding: Any, dilation: Any, groups: int
) -> dict[str, Any]:
    require(G.is_float(x.dtype), "a convolution of floats")
    pairs = [(amount, amount) for amount in per_axis(padding, x)]
    return {
        "strides": per_axis(stride, x),
        "padding": pairs,
        "dilations": per_axis(dilation, x),
        "groups": groups,
    }


@rule("convolution")
def _convolution(
    _: Node, x: G.Tensor, w: G.Tensor, bias: G.Tensor | None, *arguments: Any
) -> G.Tensor:
    stride, padding, dilation, is_transposed, extra, groups = arguments
    window = _get_window(x, stride, padding, dilation, groups)
    if is_transposed:
        return G.conv_transpose(x, w, bias, output_padding=per_axis(extra, x), **window)
    return G.conv(x, w, bias, **window)


@rule("convolution_backward")
def _convolution_backward(
    _: Node, dy: G.Tensor, x: G.Tensor, w: Any, *arguments: Any
) -> list[G.Tensor | None]:
    _, stride, padding, dilation, is_transposed, _, groups, wanted = arguments
    window = _get_window(x, stride, padding, dilation, groups)
    large: Any = dy if is_transposed else x
    small: Any = x if is_transposed else dy
    # With this padding the windows just cover the larger tensor, in either direction.
    for i, (low, _high) in enumerate(window["padding"]):
        covered = (w.shape[2 + i] - 1) * window["dilations"][i] + 1
        covered += (small.shape[2 + i] - 1) * window["strides"][i]
        window["padding"][i] = low, covered - large.shape[2 + i] - low
    backwards: Any = G.conv if is_transposed else G.conv_transpose
    return [
        backwards(dy, w, **window) if wanted[0] else None,
        G.conv_filter_gradient(large, small, w.shape[2:], **window) if wanted[1] else None,
        G.reduce("sum", dy, [0, *range(2, dy.rank)]) if wanted[2] else None,
    ]


def _read_window(stride: Any, padding: Any, dilation: Any, groups: int) -> dict[str, Any]:
    pairs = list(zip(padding[::2], padding[1::2], strict=True))
    return {"strides": stride, "padding": pairs, "dilations": dilation, "groups": groups}


@rule("convnd.conv")
def _conv(_: Node, x: G.Tensor, w: G.Tensor, bias: G.Tensor | None, *window: Any) -> G.Tensor:
    return G.conv(x, w, bias, **_read_window(*window))


@rule("convnd.conv_transpose")
def _conv_transpose(
    _: Node, x: G.Tensor, w: G.Tensor, bias: G.Tensor | None, *window: Any
) -> G.Tensor:
    return G.conv_transpose(x, w, bias, output_padding=window[-1], **_read_window(*window[:-1]))


@rule("convnd.conv_filter_gradient")
def _conv_filter_gradient(
    _: Node, x: G.Tensor, dy: G.Tensor, shape: list[int], *window: Any
) -> G.Tensor:
    require(x.rank == len(shape), "an input with a batch")
    return G.conv_filter_gradient(x, dy, shape[2:], **_read_window(*window))


@rule("mm bmm")
def _multiply(_: Node, a: G.Tensor, b: G.Tensor, bias: G.Tensor | None = None) -> G.Tensor:
    require(G.is_float(a.dtype), "a product of floats")
    # Products of narrow floats are exact in f32, so widened operands can stay on tensor cores.
    if not bias and a.unwidened().dtype == b.unwidened().dtype != a.dtype:
        return G.matmul(a.unwidened(), b.unwidened(), dtype=a.dtype)
    # ATen flattens the input of a linear layer, which would tie it to the row-major order.
    source = G.before_reshape(a)
    is_linear = b.rank == 2 and 2 < source.rank <= 6 and source.shape[-1] == a.shape[-1]
    source = source if is_linear and not (bias and bias.rank > 1) else a
    return G.reshape(G.matmul(source, b, bias), [*a.shape[:-1], b.shape[-1]])


@rule("addmm")
def _linear(node: Node, bias: G.Tensor, a: G.Tensor, b: G.Tensor) -> G.Tensor:
    return _multiply(node, a, b, bias)
