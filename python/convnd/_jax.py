# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions as a JAX primitive, which XLA runs through its FFI.

The primitive has three directions. Each is bilinear, and its transposes are the other two.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, xla

from . import _native
from ._elements import BY_NAME
from ._foreign import ForeignKind
from ._kinds import TracedError
from ._layout import HOST, Layout, Shape, View, dense_strides, row_major
from ._problem import Problem, describe_convolution, describe_filter_gradient
from ._window import resolve

# The directions, by what they give. They take (x, w), (y, w) and (x, y).
_OUTPUT, _INPUT, _FILTER = "output", "input", "filter"
# For each direction and each of its operands: the direction that gives that operand's cotangent,
# and whether that takes the result's cotangent first.
_TRANSPOSES = {
    _OUTPUT: ((_INPUT, True), (_FILTER, False)),
    _INPUT: ((_OUTPUT, True), (_FILTER, True)),
    _FILTER: ((_INPUT, False), (_OUTPUT, False)),
}


class _Window(NamedTuple):
    """Its padding is tight: the windows just cover the input, so it suits every direction."""

    stride: Shape
    padding: tuple[tuple[int, int], ...]
    dilation: Shape
    groups: int
    taps: Shape


def _get_layout(array: Any, name: str) -> Layout:
    if array.dtype.name not in BY_NAME:
        raise TypeError(f"{name} holds {array.dtype}, which ConvNd does not support")
    strides = dense_strides(array.shape, row_major(array.ndim))
    return HOST, BY_NAME[array.dtype.name].code, array.shape, strides, 0


def _describe(a: Any, b: Any, gives: str, window: _Window) -> Problem:
    layouts = [_get_layout(a, "x"), _get_layout(b, "w")]
    if gives == _FILTER:
        shape = b.shape[1], a.shape[1] // window.groups, *window.taps
        return describe_filter_gradient(layouts, (shape, *window[:4]))
    return describe_convolution(layouts, (*window[:4], *[0] * (gives == _INPUT)))


def _infer(a: Any, b: Any, *, gives: str, window: _Window) -> Any:
    result = _describe(a, b, gives, window).result
    whole = a.sharding.update(spec=jax.P())
    return a.update(
        shape=result.shape, dtype=result.element.to_numpy(), sharding=whole, weak_type=False
    )


def _lower(is_cuda: bool, a: Any, b: Any, *, gives: str, window: _Window) -> Any:
    source = _describe(a, b, gives, window).spell(is_dynamic=False).decode()
    workspace = jax.ShapeDtypeStruct([_native.prepare_xla(source, is_cuda)], np.uint8)
    results = _infer(jax.typeof(a), b, gives=gives, window=window), workspace
    return jax.ffi.ffi_call("convnd", results)(a, b, source=source)[0]


def _transpose(cotangent: Any, a: Any, b: Any, *, gives: str, window: _Window) -> list[Any]:
    wanted, results = int(ad.is_undefined_primal(b)), [None, None]
    if type(cotangent) is not ad.Zero:
        direction, is_first = _TRANSPOSES[gives][wanted]
        operands = (cotangent, (b, a)[wanted])[:: 1 if is_first else -1]
        results[wanted] = _CONV.bind(*operands, gives=direction, window=window)
    return results


def _merge(array: Any, mapped: int | None, dim: int, count: int) -> Any:
    """Makes the mapped dimension the outer part of `dim`."""
    if mapped is None:
        array, mapped = jnp.broadcast_to(array, (count, *array.shape)), 0
    return jax.lax.collapse(jnp.moveaxis(array, mapped, dim), dim, dim + 2)


def _map(operands: Any, dims: Any, *, gives: str, window: _Window) -> tuple[Any, int]:
    """A mapped dimension of the data alone joins the batch. Any other becomes groups."""
    a, b = operands
    count = a.shape[dims[0]] if dims[1] is None else b.shape[dims[1]]
    if dims[1] is None and gives != _FILTER:
        a, dim = _merge(a, dims[0], 0, count), 0
    else:
        a, b = _merge(a, dims[0], 1, count), _merge(b, dims[1], int(gives == _FILTER), count)
        window, dim = window._replace(groups=count * window.groups), int(gives != _FILTER)
    y = _CONV.bind(a, b, gives=gives, window=window)
    return y.reshape(*y.shape[:dim], count, y.shape[dim] // count, *y.shape[dim + 1 :]), dim


_CONV = Primitive("convnd_conv")
_CONV.def_impl(functools.partial(xla.apply_primitive, _CONV))
_CONV.def_abstract_eval(_infer)
ad.defjvp(
    _CONV,
    lambda da, a, b, **settings: _CONV.bind(da, b, **settings),
    lambda db, a, b, **settings: _CONV.bind(a, db, **settings),
)
ad.primitive_transposes[_CONV] = _transpose
batching.primitive_batchers[_CONV] = _map
for _is_cuda, _platform in (False, "cpu"), (True, "CUDA"):
    jax.ffi.register_ffi_target("convnd", _native.get_xla_handler(_is_cuda), _platform)
    _rule = mlir.lower_fun(functools.partial(_lower, _is_cuda), multiple_results=False)
    mlir.register_lowering(_CONV, _rule, _platform.lower())


def _vary_alike(*operands: Any) -> list[Any]:
    """Under `shard_map`, the transpose of this sums a shared operand's gradient over devices."""
    own = [jax.typeof(operand).mat.varying for operand in operands]
    missing = [tuple(frozenset().union(*own) - axes) for axes in own]
    return [jax.lax.pcast(*pair, to="varying") for pair in zip(operands, missing, strict=True)]


def _convolve(arguments: tuple[Any, ...], x: Any, w: Any, bias: Any = None) -> Any:
    axes, groups, _ = resolve(x.shape, w.shape, None if bias is None else bias.shape, *arguments)
    window = _Window(
        tuple(a.stride for a in axes),
        tuple((a.low, a.high - a.unused) for a in axes),
        tuple(a.dilation for a in axes),
        groups,
        tuple(a.taps for a in axes),
    )
    has_batch, gives = x.ndim == w.ndim, _INPUT if len(arguments) == 5 else _OUTPUT
    y = _CONV.bind(*_vary_alike(x if has_batch else x[None], w), gives=gives, window=window)
    if bias is not None:
        if bias.dtype != y.dtype:
            raise TypeError(f"bias must hold {y.dtype}, not {bias.dtype}")
        y += bias.reshape(1, -1, *[1] * len(axes))
    return y if has_batch else y[0]


class _JaxKind(ForeignKind):
    def view(self, array: Any) -> View:
        if isinstance(array, jax.core.Tracer):
            raise TracedError(
                "JAX can trace only convnd.conv and convnd.conv_transpose, on its arrays or NumPy's"
            )
        return super().view(array)

    def intercept(self, x: Any, w: Any, bias: Any, arguments: tuple[Any, ...]) -> Any:
        operands = [x, w] if bias is None else [x, w, bias]
        if not all(isinstance(operand, jax.Array | np.ndarray) for operand in operands):
            return None
        return _convolve(arguments, *map(jnp.asarray, operands))


JAX = _JaxKind(jnp)
