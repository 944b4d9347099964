# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Describes a convolution of arrays as they lie in memory, and wraps it in a function."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _syntax
from ._elements import BY_MLIR, Element, get_element
from ._layout import Frame, Layout, Order, Shape, channels_last, find_orders, row_major
from ._syntax import Conv, Roles, spell_layout
from ._window import resolve


class Operand(NamedTuple):
    element: Element
    shape: Shape
    roles: Roles
    order: Order
    # Whether it holds samples, whose number and extents may change from call to call.
    is_data: bool
    # What the function takes in its place, if it has gaps.
    frame: Frame | None = None

    @property
    def stored_shape(self) -> Shape:
        return tuple(self.shape[dim] for dim in self.order)

    @property
    def argument_shape(self) -> Shape:
        return self.frame.shape if self.frame else self.stored_shape

    def spell_type(self, is_dynamic: bool) -> str:
        channel = sum(not role.isdigit() for role in self.roles) - 1
        varies = [is_dynamic and self.is_data and dim != channel for dim in range(len(self.roles))]
        extents = "".join("?x" if varies[dim] else f"{self.shape[dim]}x" for dim in self.order)
        return f"tensor<{extents}{self.element.mlir}>"

    def spell_argument(self, name: str, is_dynamic: bool) -> tuple[str, str]:
        """Gives the function's argument, and any op that defines `name` from it."""
        own = self.spell_type(is_dynamic)
        if not self.frame:
            return f"{name}: {own}", ""
        # A slice that drops a dimension stays a view. Any other could become negative padding,
        # under which a kernel may load all of the frame.
        whole = f"tensor<{'x'.join(map(str, self.frame.shape))}x{self.element.mlir}>"
        bounds = f"{[0] * len(self.frame.shape)} {[*self.stored_shape, 1]} {[*self.frame.steps]}"
        op = f"  {name} = tensor.extract_slice {name}_frame{bounds} : {whole} to {own}\n"
        return f"{name}_frame: {whole}", op


class Problem(NamedTuple):
    operands: list[Operand]
    result: Operand
    op: Conv
    # What profilers call its kernels.
    name: str

    def spell(self, is_dynamic: bool) -> bytes:
        types = [operand.spell_type(is_dynamic) for operand in (*self.operands, self.result)]
        layouts = [spell_layout(o.roles, o.order) for o in (*self.operands[:2], self.result)]
        names, result = ["%x", "%w", "%b"][: len(self.operands)], types[-1]
        pairs = zip(names, self.operands, strict=True)
        arguments, slices = zip(*(o.spell_argument(n, is_dynamic) for n, o in pairs), strict=True)
        return (
            f"func.func @conv({', '.join(arguments)}) -> {result} {{\n{''.join(slices)}"
            f'  %y = {self.op.spell(names, types, layouts)} loc("{self.name}")\n'
            f"  return %y : {result}\n}}\n"
        ).encode()


def _name(kind: str, filter_shape: Sequence[int]) -> str:
    return f"{kind}_{'x'.join(map(str, filter_shape))}"


def choose_orders(
    x_shape: Sequence[int],
    x_strides: Sequence[int],
    w_shape: Sequence[int],
    w_strides: Sequence[int],
) -> tuple[Order, Order]:
    """Gives the orders of x and w. Where x allows two, as with one channel, w decides."""
    w_order = find_orders(w_shape, w_strides)[0]
    x_orders = find_orders(x_shape, x_strides, channel=len(x_shape) - len(w_shape) + 1)
    is_last = w_order == channels_last(len(w_shape)) != row_major(len(w_shape))
    return x_orders[-1 if is_last else 0], w_order


def get_result_element(x: Element, w: Element, bias: Element | None) -> Element:
    """8-bit operands give the type that their sums are kept in."""
    if x.mlir in ("i8", "ui8"):
        partners, result = ["i8", "ui8"], BY_MLIR["i32"]
    elif x.mlir.startswith("f8"):
        partners, result = ["f8E4M3FN", "f8E5M2"], BY_MLIR["f32"]
    elif "float" in x.name:
        partners, result = [x.mlir], x
    else:
        raise TypeError(f"x must hold floats or 8-bit integers, not {x.name}")
    if w.mlir not in partners:
        raise TypeError(f"w holds {w.name}, but x holds {x.name}")
    if bias not in (None, result):
        raise TypeError(f"bias must hold {result.name}, not {bias and bias.name}")
    return result


def describe_convolution(layouts: Sequence[Layout], arguments: tuple[Any, ...]) -> Problem:
    """`arguments` are stride, padding, dilation, groups and, if transposed, output_padding."""
    elements = [
        get_element(layout[1], name)
        for layout, name in zip(layouts, ("x", "w", "bias"), strict=False)
    ]
    shapes = [layout[2] for layout in layouts]
    has_bias = len(layouts) == 3
    result = get_result_element(elements[0], elements[1], elements[2] if has_bias else None)
    window = resolve(shapes[0], shapes[1], shapes[2] if has_bias else None, *arguments)
    axes, rank = window.axes, len(shapes[0])
    steps = window.groups, [a.stride for a in axes], [a.dilation for a in axes]
    if len(arguments) == 5:
        crops = [(a.low, a.high - a.unused) for a in axes]
        op = _syntax.transposed(*steps, crops, [a.taps for a in axes])
    else:
        op = _syntax.forward(*steps, [(a.low, a.high) for a in axes])

    order, w_order = choose_orders(*layouts[0][2:4], *layouts[1][2:4])
    # An array without a batch leaves out the first role.
    operands = [
        Operand(elements[0], shapes[0], op.input[-rank:], order, True),
        Operand(elements[1], shapes[1], op.filter, w_order, False),
    ]
    if has_bias:
        operands.append(Operand(result, shapes[2], op.result[1:2], (0,), False))
    y = Operand(result, window.result_shape, op.result[-rank:], order, True)
    kind = "conv_transpose" if len(arguments) == 5 else "conv"
    return Problem(operands, y, op, _name(kind, shapes[1]))


def describe_filter_gradient(layouts: Sequence[Layout], arguments: tuple[Any, ...]) -> Problem:
    """Takes x and dy. `arguments` are the filter's shape, stride, padding, dilation and groups."""
    x, dy = layouts
    shape, *forward = arguments
    window = resolve(x[2], shape, None, *forward)
    if dy[2] != window.result_shape:
        raise ValueError(f"dy must have shape {window.result_shape}, not {dy[2]}")
    elements = get_element(x[1], "x"), get_element(dy[1], "dy")
    axes, rank = window.axes, len(x[2])
    x_order, dy_order = (find_orders(*a[2:4], channel=rank - len(axes) - 1)[0] for a in layouts)
    steps = window.groups, [a.stride for a in axes], [a.dilation for a in axes]
    op = _syntax.filter_gradient(*steps, [(a.low, a.high - a.unused) for a in axes])
    operands = [
        Operand(elements[0], x[2], op.input[-rank:], x_order, True),
        Operand(elements[1], dy[2], op.filter[-rank:], dy_order, True),
    ]
    result = Operand(
        get_result_element(*elements, None),
        tuple(shape),
        op.result,
        choose_gradient_order(x[2], x[3], len(shape)),
        False,
    )
    return Problem(operands, result, op, _name("filter_gradient", shape))


def choose_gradient_order(x_shape: Sequence[int], x_strides: Sequence[int], rank: int) -> Order:
    """A filter's gradient is channels-last if x is, as in PyTorch."""
    is_last = len(x_shape) == rank and find_orders(x_shape, x_strides) == [channels_last(rank)]
    return channels_last(rank) if is_last else row_major(rank)
