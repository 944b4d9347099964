# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs a model as a sequence of compiled regions and ONNX Runtime's sessions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import onnx

from ._importer import UnsupportedError
from ._partition import Piece, partition
from ._reading import read_tensor
from ._runtime import Session

if TYPE_CHECKING:
    from ._model import Model


@dataclass(frozen=True)
class Stage:
    """Some of a model's nodes, and what runs them."""

    #: The compiled region, or None where ONNX Runtime runs the nodes.
    region: Model | None
    #: How many nodes it has of each op, leaving out constants and shapes.
    ops: Counter[str]
    #: What keeps nodes from ConvNd. The others are with no convolution.
    obstacles: Counter[str]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    run: Callable[..., Sequence[Any]]

    def __str__(self) -> str:
        def count(uses: Counter[str]) -> str:
            return ", ".join(f"{name} ({n})" for name, n in uses.most_common())

        runner = "ConvNd" if self.region else "ONNX Runtime"
        text = f"{runner} runs {self.ops.total()} nodes: {count(self.ops)}"
        return text + f"\n  because of {count(self.obstacles)}" * bool(self.obstacles)


def _prepare(piece: Piece, compile_region: Callable[[onnx.ModelProto], Model]) -> Stage:
    graph, region, obstacles = piece.model.graph, None, piece.obstacles
    names = (tuple(value.name for value in values) for values in (graph.input, graph.output))
    if piece.is_region:
        # On its own, a region may know less of its sizes than the whole model did.
        try:
            region = compile_region(piece.model)
        except UnsupportedError as error:
            obstacles = Counter(error.features)
        if region and not region.function:
            region, obstacles = None, Counter(["sizes that would each be compiled for"])
    run = region._run_in_order if region else Session(piece.model)
    return Stage(region, piece.ops, obstacles, next(names), next(names), run)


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

    def __call__(self, feeds: Mapping[str, Any]) -> list[Any]:
        values = {name: array.copy() for name, array in self._weights.items()} | dict(feeds)
        for stage in self.stages:
            results = stage.run(*(values[name] for name in stage.inputs))
            values.update(zip(stage.outputs, results, strict=True))
            for name in stage.inputs:
                if self._last_readers[name] is stage and name not in self._results:
                    del values[name]
        return [values[name] for name in self._results]
