# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The three directions of a convolution as torch.library ops.

In their schemas, `padding` holds the low and the high amount of each axis in turn.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._dispatch import dispatch
from .._elements import BY_NAME, Element
from .._layout import Order, Shape, invert
from .._problem import (
    choose_gradient_order,
    choose_orders,
    describe_convolution,
    describe_filter_gradient,
    get_result_element,
)
from .._window import resolve
from ._kind import TORCH

_AUTOCAST_TYPES = (torch.float32, torch.float16, torch.bfloat16)


def unflatten(
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    *rest: Sequence[int],
) -> tuple[Any, ...]:
    """Turns the arguments of an op into those of convnd.conv."""
    if len(padding) % 2:
        raise ValueError(f"padding must hold a low and a high amount for each axis, not {padding}")
    pairs = tuple(zip(padding[::2], padding[1::2], strict=True))
    return tuple(stride), pairs, tuple(dilation), groups, *map(tuple, rest)


def run_convolution(x: Tensor, w: Tensor, bias: Tensor | None, *window: Any) -> Any:
    return dispatch(describe_convolution, TORCH, x, w, bias, unflatten(*window))


def run_filter_gradient(x: Tensor, dy: Tensor, shape: Sequence[int], *window: Any) -> Any:
    arguments = (tuple(shape), *unflatten(*window))
    return dispatch(describe_filter_gradient, TORCH, x, dy, None, arguments)


def _get_element(tensor: Tensor, name: str) -> Element:
    element = BY_NAME.get(str(tensor.dtype).removeprefix("torch."))
    if element is None:
        raise TypeError(f"{name} holds {tensor.dtype}, which ConvNd does not support")
    return element


def _make_result(x: Tensor, w: Tensor, bias: Tensor | None, shape: Shape, order: Order) -> Tensor:
    bias_element = None if bias is None else _get_element(bias, "bias")
    element = get_result_element(_get_element(x, "x"), _get_element(w, "w"), bias_element)
    stored = x.new_empty([shape[dim] for dim in order], dtype=getattr(torch, element.name))
    return stored.permute(invert(order)).detach()


def _fake_convolve(x: Tensor, w: Tensor, bias: Tensor | None, *window: Any) -> Tensor:
    shape = resolve(
        x.shape, w.shape, None if bias is None else bias.shape, *unflatten(*window)
    ).result_shape
    return _make_result(
        x, w, bias, shape, choose_orders(x.shape, x.stride(), w.shape, w.stride())[0]
    )


def _fake_filter_gradient(x: Tensor, dy: Tensor, shape: Shape, *window: Any) -> Tensor:
    return _make_result(x, dy, None, shape, choose_gradient_order(x.shape, x.stride(), len(shape)))


def autocast(device: str, *arguments: Any) -> list[Any]:
    dtype = torch.get_autocast_dtype(device)
    return [
        a.to(dtype) if isinstance(a, Tensor) and a.dtype in _AUTOCAST_TYPES else a
        for a in arguments
    ]


def _run_autocast(op: Any, device: str, *arguments: Any) -> Any:
    cast = autocast(device, *arguments)
    with torch.autocast(device, enabled=False):
        return op(*cast)


def _map(op: Any, info: Any, dims: Sequence[Any], *arguments: Any) -> tuple[Tensor, int]:
    """For torch.vmap. A mapped dimension of x alone joins its batch."""
    x, w = arguments[:2]
    if op is not CONV_FILTER_GRADIENT and dims[1] is dims[2] is None:
        x = x.movedim(dims[0], 0)
        leading = x.shape[: x.ndim - w.ndim + 1]
        return op(x.flatten(0, len(leading) - 1), *arguments[1:]).unflatten(0, leading), 0
    pairs = list(zip(arguments, dims, strict=True))
    calls = (
        [a.select(d, i) if isinstance(d, int) else a for a, d in pairs]
        for i in range(info.batch_size)
    )
    return torch.stack([op(*call) for call in calls]), 0


LIBRARY = torch.library.Library("convnd", "DEF")


def _define(name: str, parameters: str, kernel: Any, fake: Any) -> Any:
    tags = [torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides]
    LIBRARY.define(f"{name}({parameters}) -> Tensor", tags=tags)
    op = getattr(torch.ops.convnd, name).default
    torch.library.register_fake(op, fake, lib=LIBRARY)
    torch.library.register_vmap(op, functools.partial(_map, op), lib=LIBRARY)
    for device in "cpu", "cuda":
        LIBRARY.impl(name, kernel, device.upper())
        LIBRARY.impl(
            name, functools.partial(_run_autocast, op, device), f"Autocast{device.upper()}"
        )
    return op


_WINDOW = "int[] stride, SymInt[] padding, int[] dilation, int groups"
_FORWARD = f"Tensor x, Tensor w, Tensor? bias, {_WINDOW}"
CONV = _define("conv", _FORWARD, run_convolution, _fake_convolve)
CONV_TRANSPOSE = _define(
    "conv_transpose", f"{_FORWARD}, SymInt[] output_padding", run_convolution, _fake_convolve
)
CONV_FILTER_GRADIENT = _define(
    "conv_filter_gradient",
    f"Tensor x, Tensor dy, SymInt[] shape, {_WINDOW}",
    run_filter_gradient,
    _fake_filter_gradient,
)
