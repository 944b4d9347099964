# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Cuts a model into regions around its convolutions, and the parts that ONNX Runtime runs."""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass

import onnx

from .._reach import reach
from .._recording import LeftOp
from ._importer import op_name
from ._reading import plain
from ._survey import CONVOLUTIONS, Survey, list_reads

_APART = "no supported ops connect it to a convolution"


@dataclass(frozen=True)
class Piece:
    """A model of its own, whose values keep their names."""

    model: onnx.ModelProto
    is_region: bool
    #: Its own nodes. Outside a region, each says why it is there.
    nodes: tuple[LeftOp, ...]


class _Partitioner:
    """Nodes are known by their positions. Regions run at odd steps, and the rest at even ones."""

    def __init__(self, model: onnx.ModelProto, survey: Survey) -> None:
        self.model, self.survey, self.nodes = model, survey, model.graph.node
        self.reads = [list(list_reads(node)) for node in self.nodes]
        self.makers = {name: i for i, node in enumerate(self.nodes) for name in node.output if name}
        self.weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self.results = [value.name for value in model.graph.output]
        last = [self.makers[name] for name in self.results if name in self.makers]
        self.live = sorted(reach(last, range(len(self.nodes)), self.list_sources))
        self.cheap = self._find_cheap()

    def list_sources(self, node: int) -> list[int]:
        return [self.makers[name] for name in self.reads[node] if name in self.makers]

    def _find_cheap(self) -> set[int]:
        """What each piece computes for itself: constants, shapes, and the floats of integers."""
        known, cheap = set(self.weights), set()
        for i in (i for i in self.live if i not in self.survey.obstacles):
            op = self.nodes[i].op_type
            if op in ("Shape", "Size") or known.issuperset(self.reads[i]):
                known.update(self.nodes[i].output)
                cheap.add(i)
            elif op == "DequantizeLinear":
                cheap.add(i)
        return cheap

    def find_steps(self, members: Container[int]) -> dict[int, int]:
        """Each node runs as early as it can."""
        steps: dict[int, int] = {}
        for i in self.live:
            step = max((steps[source] for source in self.list_sources(i)), default=0)
            steps[i] = step + (i not in self.cheap and step % 2 != (i in members))
        return steps

    def find_members(self) -> set[int]:
        """The nodes for regions: those that supported ops of one step connect to a convolution."""
        supported = set(self.live) - self.survey.obstacles.keys() - self.cheap
        steps, neighbours = self.find_steps(supported), defaultdict[int, list[int]](list)
        casts = {i for i in self.cheap if self.nodes[i].op_type == "DequantizeLinear"}
        for i in supported:
            for source in reach([i], casts, self.list_sources):
                for other in self.list_sources(source):
                    if steps[other] == steps[i]:
                        neighbours[i].append(other)
                        neighbours[other].append(i)
        seeds = [i for i in supported if op_name(self.nodes[i]) in CONVOLUTIONS]
        return reach(seeds, supported, neighbours.__getitem__)

    def cut(self) -> list[Piece]:
        steps, own = self.find_steps(self.find_members()), defaultdict[int, list[int]](list)
        for i in self.live:
            if i not in self.cheap or not set(self.results).isdisjoint(self.nodes[i].output):
                own[steps[i]].append(i)
        # From the end, so that each piece knows which of its values are read later.
        wanted, pieces = set(self.results), []
        for step in sorted(own, reverse=True):
            made = [name for i in own[step] for name in self.nodes[i].output if name in wanted]
            nodes = reach(own[step], self.cheap, self.list_sources)
            is_region = step % 2 == 1
            model = self._extract(nodes, made, is_region)
            wanted.update(value.name for value in model.graph.input)
            described = tuple(self._describe(i, is_region) for i in own[step])
            pieces.append(Piece(model, is_region, described))
        return pieces[::-1]

    def _describe(self, position: int, is_member: bool) -> LeftOp:
        node = self.nodes[position]
        reason = "" if is_member else self.survey.obstacles.get(position, _APART)
        return LeftOp(plain(node.name or node.output[0]), plain(op_name(node)), reason)

    def _extract(
        self, nodes: Collection[int], outputs: list[str], is_region: bool
    ) -> onnx.ModelProto:
        model = onnx.ModelProto(
            # Before version 4, each weight had to be an input too.
            ir_version=max(self.model.ir_version, 4),
            opset_import=self.model.opset_import,
            functions=self.model.functions,
        )
        graph = model.graph
        graph.name = "region" if is_region else "rest"
        graph.node.extend(self.nodes[i] for i in sorted(nodes))
        sparse = {tensor.values.name: tensor for tensor in self.model.graph.sparse_initializer}
        for name in dict.fromkeys(name for i in sorted(nodes) for name in self.reads[i]):
            if name in self.weights:
                graph.initializer.append(self.weights[name])
            elif name in sparse:
                graph.sparse_initializer.append(sparse[name])
            elif self.makers.get(name) not in nodes:
                graph.input.add(name=name, type=self.survey.types[name])
        for name in outputs:
            graph.output.add(name=name)
        return model


def partition(model: onnx.ModelProto, shapes: Mapping[str, Sequence[int]]) -> list[Piece]:
    """The pieces, in an order in which they can run."""
    return _Partitioner(model, Survey(model, shapes)).cut()
