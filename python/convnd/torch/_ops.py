# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The three directions of a convolution as torch.library ops, each the others' gradient.

In their schemas, `padding` holds the low and the high amount of each axis in turn.
"""

from collections.abc import Sequence
from typing import Any, cast

import torch

from .._dispatch import dispatch
from .._elements import BY_NAME, Element
from .._layout import Order, Shape
from .._problem import (
    choose_gradient_order,
    choose_orders,
    describe_convolution,
    describe_filter_gradient,
    get_result_element,
)
from .._window import Axis, Padding, PerAxis, Window, resolve
from ._kind import TORCH

Tensor = torch.Tensor

_library = torch.library.Library("convnd", "DEF")
_WINDOW = "int[] stride, SymInt[] padding, int[] dilation, int groups"
for _schema in (
    f"conv(Tensor x, Tensor w, Tensor? bias, {_WINDOW})",
    f"conv_transpose(Tensor x, Tensor w, Tensor? bias, {_WINDOW}, SymInt[] output_padding)",
    f"conv_filter_gradient(Tensor x, Tensor dy, SymInt[] shape, {_WINDOW})",
):
    _library.define(
        f"{_schema} -> Tensor", tags=[torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides]
    )
_ops = torch.ops.convnd


def _unflatten(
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


def _flatten(axes: Sequence[Axis], groups: int) -> tuple[Any, ...]:
    padding = [amount for axis in axes for amount in (axis.low, axis.high)]
    return [axis.stride for axis in axes], padding, [axis.dilation for axis in axes], groups


def _convolve(x: Tensor, w: Tensor, bias: Tensor | None, *window: Any) -> Any:
    return dispatch(describe_convolution, TORCH, x, w, bias, _unflatten(*window))


def _compute_filter_gradient(x: Tensor, dy: Tensor, shape: Sequence[int], *window: Any) -> Any:
    return dispatch(
        describe_filter_gradient, TORCH, x, dy, None, (tuple(shape), *_unflatten(*window))
    )


def _get_element(tensor: Tensor, name: str) -> Element:
    element = BY_NAME.get(str(tensor.dtype).removeprefix("torch."))
    if element is None:
        raise TypeError(f"{name} holds {tensor.dtype}, which ConvNd does not support")
    return element


def _make_result(x: Tensor, w: Tensor, bias: Tensor | None, shape: Shape, order: Order) -> Tensor:
    bias_element = None if bias is None else _get_element(bias, "bias")
    element = get_result_element(_get_element(x, "x"), _get_element(w, "w"), bias_element)
    stored = x.new_empty([shape[dim] for dim in order], dtype=getattr(torch, element.name))
    return stored.permute([order.index(dim) for dim in range(len(order))]).detach()


def _fake_convolve(x: Tensor, w: Tensor, bias: Tensor | None, *window: Any) -> Tensor:
    shape = resolve(
        x.shape, w.shape, None if bias is None else bias.shape, *_unflatten(*window)
    ).result_shape
    return _make_result(
        x, w, bias, shape, choose_orders(x.shape, x.stride(), w.shape, w.stride())[0]
    )


def _fake_filter_gradient(x: Tensor, dy: Tensor, shape: Shape, *window: Any) -> Tensor:
    return _make_result(x, dy, None, shape, choose_gradient_order(x.shape, x.stride(), len(shape)))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.shape, ctx.window = inputs[2] if isinstance(inputs[2], list) else None, inputs[3:]


def _forward(window: Window, x: Tensor, w: Tensor) -> Any:
    return _ops.conv(x, w, None, *_tighten(window))


def _input_gradient(window: Window, dy: Tensor, w: Tensor) -> Any:
    return _ops.conv_transpose(dy, w, None, *_tighten(window), [0] * len(window.axes))


def _tighten(window: Window) -> tuple[Any, ...]:
    """Gives the padding with which the windows just cover the input, in every direction."""
    return _flatten([a._replace(high=a.high - a.unused) for a in window.axes], window.groups)


def _differentiate_convolution(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    x, w = ctx.saved_tensors
    window = resolve(x.shape, w.shape, None, *_unflatten(*ctx.window))
    is_transposed = len(ctx.window) == 5
    dx = dw = db = None
    if ctx.needs_input_grad[0]:
        dx = (_forward if is_transposed else _input_gradient)(window, dy, w)
    if ctx.needs_input_grad[1]:
        operands = (dy, x) if is_transposed else (x, dy)
        dw = _ops.conv_filter_gradient(*operands, w.shape, *_tighten(window))
    if ctx.needs_input_grad[2]:
        others = [dim for dim in range(dy.ndim) if dim != dy.ndim - w.ndim + 1]
        db = dy.sum(others) if others else dy
    return dx, dw, db, *[None] * len(ctx.window)


def _differentiate_filter_gradient(ctx: Any, ddw: Tensor) -> tuple[Tensor | None, ...]:
    x, dy = ctx.saved_tensors
    window = resolve(x.shape, ddw.shape, None, *_unflatten(*ctx.window))
    dx = _input_gradient(window, dy, ddw) if ctx.needs_input_grad[0] else None
    ddy = _forward(window, x, ddw) if ctx.needs_input_grad[1] else None
    return dx, ddy, None, *[None] * len(ctx.window)


def _register_autocast(name: str, device: str) -> None:
    def run(*arguments: Any) -> Any:
        dtype = torch.get_autocast_dtype(device)
        lowered = [
            a.to(dtype) if isinstance(a, Tensor) and a.dtype in _AUTOCAST_TYPES else a
            for a in arguments
        ]
        with torch.autocast(device, enabled=False):
            return getattr(_ops, name)(*lowered)

    _library.impl(name, run, f"Autocast{device.upper()}")


_AUTOCAST_TYPES = (torch.float32, torch.float16, torch.bfloat16)
_RULES: list[tuple[str, Any, Any, Any]] = [
    ("conv", _convolve, _fake_convolve, _differentiate_convolution),
    ("conv_transpose", _convolve, _fake_convolve, _differentiate_convolution),
    (
        "conv_filter_gradient",
        _compute_filter_gradient,
        _fake_filter_gradient,
        _differentiate_filter_gradient,
    ),
]
for _name, _kernel, _fake, _backward in _RULES:
    torch.library.register_fake(f"convnd::{_name}", _fake, lib=_library)
    torch.library.register_autograd(
        f"convnd::{_name}", _backward, setup_context=_save, lib=_library
    )
    for _device in ("cpu", "cuda"):
        _library.impl(_name, _kernel, _device.upper())
        if _name != "conv_filter_gradient":
            _register_autocast(_name, _device)


def _resolve(x: Tensor, w: Tensor, bias: Tensor | None, *arguments: Any) -> Window:
    for name, tensor in (("x", x), ("w", w), ("bias", x if bias is None else bias)):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
    return resolve(x.shape, w.shape, None if bias is None else bias.shape, *arguments)


def conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """`convnd.conv`, as a call of torch.ops.convnd.conv."""
    window = _resolve(x, w, bias, stride, padding, dilation, groups)
    return cast(Tensor, _ops.conv(x, w, bias, *_flatten(window.axes, window.groups)))


def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    output_padding: PerAxis = 0,
) -> Tensor:
    """`convnd.conv_transpose`, as a call of torch.ops.convnd.conv_transpose."""
    window = _resolve(x, w, bias, stride, padding, dilation, groups, output_padding)
    return cast(Tensor, _ops.conv_transpose(x, w, bias, *_tighten(window), [0] * len(window.axes)))
