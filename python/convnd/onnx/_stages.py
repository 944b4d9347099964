# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs a model as a sequence of compiled regions and ONNX Runtime's sessions."""

from __future__ import annotations

import contextlib
import ctypes
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from .. import _recording
from .._device import read_view
from .._elements import BY_CODE, BY_NAME
from .._kinds import NUMPY, find_kind, view_on_host
from .._layout import HOST, row_major
from .._progress import log
from .._recording import LeftOp
from ._importer import Input, UnsupportedError
from ._partition import Piece, partition
from ._reading import read_tensor
from ._runtime import Session

if TYPE_CHECKING:
    from ._model import Model


@dataclass(frozen=True, repr=False)
class Stage:
    """Some of a model's nodes, and what runs them."""

    #: The compiled region, or None where ONNX Runtime runs the nodes.
    region: Model | None
    #: The `name` and `op` of each, and the `reason` why ONNX Runtime has it. Constants and the
    #: nodes that read shapes are left out.
    nodes: tuple[LeftOp, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    run: Callable[..., Sequence[Any]]

    def __repr__(self) -> str:
        uses = Counter(node.op for node in self.nodes).most_common()
        ops = ", ".join(f"{op} ({count})" for op, count in uses)
        return f"<{'ConvNd' if self.region else 'ONNX Runtime'} runs {ops}>"


def _prepare(piece: Piece, compile_region: Callable[[onnx.ModelProto], Model]) -> Stage:
    graph, region, nodes = piece.model.graph, None, piece.nodes
    inputs, outputs = (tuple(v.name for v in values) for values in (graph.input, graph.output))
    if piece.is_region:
        # On its own, a region may know less of its sizes than the whole model did.
        with contextlib.suppress(UnsupportedError):
            region = compile_region(piece.model)
        if region and region.function:
            return Stage(region, nodes, inputs, outputs, region._run_in_order)
        nodes = tuple(replace(node, reason="its region needs static shapes") for node in nodes)
    return Stage(None, nodes, inputs, outputs, Session(piece.model))


def to_numpy(given: Input, value: Any) -> Any:
    """Sequences and strings stay as they are, for ONNX Runtime to check."""
    if not given.is_numeric or isinstance(value, np.ndarray):
        return value
    if not hasattr(value, "__dlpack__"):
        # A list has no type of its own to check.
        dtype = onnx.helper.tensor_dtype_to_np_dtype(given.code)
        return np.asarray(value, None if hasattr(value, "dtype") else dtype)
    view = view_on_host(value, f"input {given.name!r} of a model that ONNX Runtime runs in part")
    _, code, shape, _, _ = view[1]
    return np.frombuffer(read_view(view), BY_CODE[code].to_numpy()).reshape(shape)


def from_numpy(result: Any, inputs: Sequence[Any]) -> Any:
    """An array of the first input's library, as a compiled function gives."""
    kind = next((find_kind(x, "an input") for x in inputs if hasattr(x, "__dlpack__")), NUMPY)
    if kind is NUMPY or not isinstance(result, np.ndarray) or result.dtype.name not in BY_NAME:
        return result
    element, order = BY_NAME[result.dtype.name], row_major(result.ndim)
    array, address = kind.get_allocator(HOST, element, result.shape, order)()
    ctypes.memmove(address, result.tobytes(), result.nbytes)
    return kind.finish(array)


class Stages:
    def __init__(
        self,
        model: onnx.ModelProto,
        shapes: Mapping[str, Sequence[int]],
        compile_region: Callable[[onnx.ModelProto], Model],
    ) -> None:
        self.stages = tuple(_prepare(piece, compile_region) for piece in partition(model, shapes))
        self._results = [value.name for value in model.graph.output]
        weights = (tensor for tensor in model.graph.initializer if tensor.name in self._results)
        self._weights = {tensor.name: read_tensor(tensor) for tensor in weights}
        self._last_readers = {name: stage for stage in self.stages for name in stage.inputs}
        self._left = [node for stage in self.stages if not stage.region for node in stage.nodes]
        log.info("cut a model into the stages %s", self.stages)

    def __call__(self, feeds: Mapping[str, Any]) -> list[Any]:
        _recording.note_left(self._left)
        values = {name: array.copy() for name, array in self._weights.items()} | dict(feeds)
        for stage in self.stages:
            results = stage.run(*(values[name] for name in stage.inputs))
            values.update(zip(stage.outputs, results, strict=True))
            for name in stage.inputs:
                if self._last_readers[name] is stage and name not in self._results:
                    del values[name]
        return [values[name] for name in self._results]
