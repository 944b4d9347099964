# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The ops' derivatives. Each op is bilinear, and its gradients are the other two."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._dispatch import dispatch, freeze
from .._problem import describe_convolution
from .._window import Window, resolve
from ._kind import TORCH, is_observed, is_recorded, is_transforming
from ._ops import (
    CONV,
    CONV_FILTER_GRADIENT,
    CONV_TRANSPOSE,
    LIBRARY,
    autocast,
    run_convolution,
    run_filter_gradient,
    unflatten,
)
from ._portable import convolve_portably


def _call(op: Any, *arguments: Any) -> Any:
    if not is_observed(arguments[0]) and not is_recorded(*arguments[:3]):
        return (run_filter_gradient if op is CONV_FILTER_GRADIENT else run_convolution)(*arguments)
    # A library op's own rule serves neither forward mode nor torch.func.
    if torch.compiler.is_compiling() or not is_transforming():
        return op(*arguments)
    return _Transformable.apply(*arguments[:3], _Rest(op, arguments[3:]))


def _flatten(window: Window, is_tight: bool = True) -> tuple[Any, ...]:
    """With tight padding the windows just cover the input, so it suits every direction."""
    axes = window.axes
    padding = [n for a in axes for n in (a.low, a.high - a.unused if is_tight else a.high)]
    return [a.stride for a in axes], padding, [a.dilation for a in axes], window.groups


def _forward(window: Window, x: Tensor, w: Tensor) -> Any:
    return _call(CONV, x, w, None, *_flatten(window))


def _backward(window: Window, y: Tensor, w: Tensor, bias: Tensor | None = None) -> Any:
    return _call(CONV_TRANSPOSE, y, w, bias, *_flatten(window), [0] * len(window.axes))


def get_gradients(
    window: Window, is_transposed: bool, x: Tensor, w: Tensor, dy: Tensor, wanted: Sequence[bool]
) -> list[Tensor | None]:
    """Of x, w and the bias."""
    dx = dw = db = None
    if wanted[0]:
        dx = _forward(window, dy, w) if is_transposed else _backward(window, dy, w)
    if wanted[1]:
        operands = (dy, x) if is_transposed else (x, dy)
        dw = _call(CONV_FILTER_GRADIENT, *operands, w.shape, *_flatten(window))
    if wanted[2]:
        others = [dim for dim in range(dy.ndim) if dim != dy.ndim - w.ndim + 1]
        db = dy.sum(others) if others else dy
    return [dx, dw, db]


def _differentiate(op: Any, ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (x, other), wanted = ctx.saved_tensors, ctx.needs_input_grad
    w = gradient if op is CONV_FILTER_GRADIENT else other
    window = resolve(x.shape, w.shape, None, *unflatten(*ctx.window))
    if op is CONV_FILTER_GRADIENT:
        dx = _backward(window, other, w) if wanted[0] else None
        gradients = [dx, _forward(window, x, w) if wanted[1] else None, None]
    else:
        gradients = get_gradients(window, op is CONV_TRANSPOSE, x, w, gradient, wanted)
    return *gradients, *[None] * (len(wanted) - 3)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.window = inputs[3:]


for _op in CONV, CONV_TRANSPOSE, CONV_FILTER_GRADIENT:
    torch.library.register_autograd(
        _op, functools.partial(_differentiate, _op), setup_context=_save, lib=LIBRARY
    )


class _Rest:
    """Keeps torch.func from looking into the arguments that are not tensors."""

    def __init__(self, op: Any, window: tuple[Any, ...]) -> None:
        self.op, self.window = op, window


class _Transformable(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, w: Tensor, third: Any, rest: _Rest) -> Any:
        return rest.op(x, w, third, *rest.window)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.save_for_forward(*inputs[:2])
        ctx.op, ctx.window = inputs[3].op, inputs[3].window
        ctx.shape = inputs[2] if ctx.op is CONV_FILTER_GRADIENT else None

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return _differentiate(ctx.op, ctx, *gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        (x, w), (dx, dw, db) = ctx.saved_tensors, tangents[:3]
        return _call(ctx.op, dx, w, ctx.shape or db, *ctx.window) + _call(
            ctx.op, x, dw, ctx.shape, *ctx.window
        )


_resolve_again = functools.lru_cache(maxsize=4096)(resolve)


class _Eager(torch.autograd.Function):
    """Records a convolution in a fifth of the time that the way through the dispatcher takes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, w: Tensor, bias: Any, arguments: tuple[Any, ...]) -> Any:
        y = dispatch(describe_convolution, TORCH, x, w, bias, arguments)
        ctx.save_for_backward(x, w)
        ctx.arguments = arguments
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        x, w = ctx.saved_tensors
        window = _resolve_again(x.shape, w.shape, None, *freeze(ctx.arguments))
        return *get_gradients(window, len(ctx.arguments) == 5, x, w, dy, ctx.needs_input_grad), None


def convolve(x: Tensor, w: Tensor, bias: Tensor | None, arguments: tuple[Any, ...]) -> Any:
    """convnd.conv, or with five arguments convnd.conv_transpose, as PyTorch needs to see it."""
    for name, tensor in ("w", w), ("bias", w if bias is None else bias):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a torch.Tensor here, not {type(tensor).__name__}")
    if not is_observed(x):
        device = "cuda" if x.is_cuda else "cpu"
        if torch.is_autocast_enabled(device):
            x, w, bias = autocast(device, x, w, bias)
        return _Eager.apply(x, w, bias, arguments)
    window = resolve(x.shape, w.shape, None if bias is None else bias.shape, *arguments)
    if torch.onnx.is_in_onnx_export() and 1 <= len(window.axes) <= 3:
        return convolve_portably(window, len(arguments) == 5, x, w, bias)
    if len(arguments) == 5:
        return _backward(window, x, w, bias)
    return _call(CONV, x, w, bias, *_flatten(window, is_tight=False))
