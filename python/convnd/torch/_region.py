# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs one region of a graph, compiled for the sizes and strides that it is called with."""

import threading
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Interpreter, Node

from .. import _graph as G
from .._cache import Specialiser, remember
from .._function import compile
from .._layout import Order, find_orders, find_target, invert, row_major
from .._session import INTERPRETED, CompileError
from .._window import resolve
from . import _autograd
from ._kind import TORCH
from ._lower import get_example, lower_graph

aten = torch.ops.aten


def _get_order(tensor: torch.Tensor) -> Order:
    if tensor.ndim < 2:
        return row_major(tensor.ndim)
    shape, strides = ([get_example(n) for n in sizes] for sizes in (tensor.shape, tensor.stride()))
    return find_orders(shape, strides)[0]


def _unless_row_major(order: Sequence[int]) -> Sequence[int] | None:
    return None if list(order) == sorted(order) else order


def _read_aten(
    stride: Any, padding: Any, dilation: Any, is_transposed: bool, extra: Any, groups: int
) -> list[Any]:
    return [stride, padding, dilation, groups, *[extra] * is_transposed]


def _convolve(x: torch.Tensor, w: torch.Tensor, bias: Any, *arguments: Any) -> Any:
    return _autograd.convolve(x, w, bias, tuple(_read_aten(*arguments)))


def _differentiate(
    dy: torch.Tensor, x: torch.Tensor, w: torch.Tensor, _: Any, *arguments: Any
) -> Any:
    window = resolve(x.shape, w.shape, None, *_read_aten(*arguments[:-1]))
    return _autograd.get_gradients(window, arguments[3], x, w, dy, arguments[-1])


class _OpByOp(Interpreter):
    """Runs a region in PyTorch, with convolutions on kernels that take any size."""

    def run_node(self, node: Node) -> Any:
        if node.target is aten.convolution.default:
            run: Any = _convolve
        elif node.target is aten.convolution_backward.default:
            run = _differentiate
        else:
            return super().run_node(node)
        results = run(*self.fetch_args_kwargs_from_env(node)[0])
        if isinstance(results, torch.Tensor):
            return self._restride(results, node.meta["val"])
        return [self._restride(*pair) for pair in zip(results, node.meta["val"], strict=True)]

    @staticmethod
    def _restride(result: torch.Tensor | None, traced: torch.Tensor) -> torch.Tensor | None:
        """Later views rely on the strides that were traced."""
        if result is None:
            return None
        order = _get_order(traced)
        return result.permute(order).contiguous().permute(invert(order)).detach()


class _Compiled:
    """The region for one set of sizes and strides."""

    def __init__(
        self, module: GraphModule, arguments: Sequence[Any], frozen: set[int], fast_math: bool
    ) -> None:
        graph, inputs = G.Graph(), list(arguments)
        # For each of the function's arguments: where it is among the region's, and its order.
        slots = []
        for position, tensor in enumerate(arguments):
            if isinstance(tensor, torch.Tensor):
                order = _get_order(tensor)
                stored = graph.input([tensor.shape[dim] for dim in order], G.dtype_of(tensor.dtype))
                inputs[position] = stored.permute(invert(order))
                slots.append((position, _unless_row_major(order)))
        orders = [
            _get_order(node.meta["val"]) for node in module.graph.output_node().all_input_nodes
        ]
        results = lower_graph(graph, module, inputs)
        text = graph.finish([y.permute(o) for y, o in zip(results, orders, strict=True)]).text
        self.restore = [_unless_row_major(invert(order)) for order in orders]
        self.given = [slot for slot in slots if slot[0] not in frozen]
        self.frozen = {i: slot for i, slot in enumerate(slots) if slot[0] in frozen}
        self.stamps = self._stamp(arguments)
        self.lock = threading.Lock()
        device = TORCH.view(arguments[slots[0][0]])[1][0]
        with TORCH.select(device):
            self.function = compile(
                text,
                str(find_target(device)),
                constants=self._get_frozen(arguments),
                fast_math=fast_math,
            )

    def _get_frozen(self, arguments: Sequence[Any]) -> dict[int, torch.Tensor]:
        # Holding the tensors keeps others from taking their addresses.
        self.held = [arguments[position].detach() for position, _ in self.frozen.values()]
        slots = zip(self.frozen.items(), self.held, strict=True)
        return {i: tensor.permute(order) if order else tensor for (i, (_, order)), tensor in slots}

    def _stamp(self, arguments: Sequence[Any]) -> list[tuple[int, int]]:
        tensors = [arguments[position] for position, _ in self.frozen.values()]
        return [(t.data_ptr(), 0 if t.is_inference() else t._version) for t in tensors]

    def __call__(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        given = [arguments[i].permute(order) if order else arguments[i] for i, order in self.given]
        with self.lock:
            if (stamps := self._stamp(arguments)) != self.stamps:
                self.function.set_constants(self._get_frozen(arguments))
                self.stamps = stamps
            results = self.function(*given)
        results = [results] if isinstance(results, torch.Tensor) else results
        return [
            y.permute(order).detach() if order else y
            for y, order in zip(results, self.restore, strict=True)
        ]


class Region:
    def __init__(self, module: GraphModule, frozen: set[int], fast_math: bool) -> None:
        """`frozen` holds the positions of the inputs that are packed only when they change."""
        self.module, self.frozen, self.fast_math = module, frozen, fast_math
        inputs = [node.meta["val"] for node in module.graph.find_nodes(op="placeholder")]
        # A function takes the kind of its results from an argument.
        if all(i in frozen for i, v in enumerate(inputs) if isinstance(v, torch.Tensor)):
            self.frozen = set()
        # For each size: the compiled region, or else how often the size has come.
        self.sizes: dict[object, _Compiled | int] = {}
        self.specialiser = Specialiser()
        self.lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        key = tuple(
            [(a.shape, a.stride()) if isinstance(a, torch.Tensor) else a for a in arguments]
        )
        found = self.sizes.get(key, 0)
        if isinstance(found, int):
            with self.lock:
                found = remember(self.sizes, key, self._count(key, arguments), limit=256)
        if isinstance(found, int):
            return _OpByOp(self.module).run(*arguments)
        return found(arguments)

    def _count(self, key: object, arguments: Sequence[Any]) -> _Compiled | int:
        calls = self.sizes.get(key, 0)
        if not isinstance(calls, int):
            return calls
        is_capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
        if calls + 1 < self.specialiser.calls_needed or is_capturing:
            return calls + 1
        self.specialiser.note_compilation()
        try:
            compiled = _Compiled(self.module, arguments, self.frozen, self.fast_math)
            if not any(INTERPRETED in remark for remark in compiled.function.remarks):
                return compiled
        except (G.GraphError, CompileError) as error:
            warnings.warn(f"ConvNd falls back to running op by op: {error}", RuntimeWarning, 1)
        self.specialiser.calls_needed = float("inf")
        return 0
