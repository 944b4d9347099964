# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""One of AOTAutograd's graphs, as calls of regions and the ops that stay with PyTorch."""

import contextlib
import functools
import logging
import operator
from collections.abc import Iterable
from typing import Any

from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .. import _graph as G
from .. import _recording
from .._progress import log
from ._compiled import Settings
from ._decompositions import get_decompositions
from ._expand import Expander
from ._floor import count_product
from ._lower import _try, can_lower, get_tensors
from ._names import name_node
from ._partition import find_members, is_random, is_view, partition
from ._region import Region
from ._rules import RULES


def _find_reason(node: Node, expander: Expander) -> str:
    # Attention counts as random, for its dropout.
    if "attention" in str(node.target):
        return "attention runs on PyTorch's fused kernels"
    if is_random(node):
        return "random numbers come from PyTorch's generator"
    is_decomposable = node.target in get_decompositions()
    if can_lower(node) or (is_decomposable and expander._find(node)):
        return "nothing connects it to a convolution"
    if str(node.target) in RULES:
        try:
            _try(node, RULES)
        except Exception as error:
            return str(error)
        return "its device, layout or types are not supported"
    if is_decomposable:
        return "its decomposition has an op that ConvNd has no rule for"
    return "ConvNd has no rule for it"


def _count_work(node: Node) -> tuple[int, int]:
    arguments, y = map_arg(node.args, lambda given: given.meta.get("val")), node.meta["val"]
    # A size that depends on data has no example.
    with contextlib.suppress(G.GraphError):
        if product := count_product(node.target, arguments, y):
            return product.operations, product.elements * y.element_size()
    return 0, 0


class Program:
    """`whole` is the graph as it was traced. `cut` calls each of `regions` once, in order."""

    region_type = Region

    def __init__(
        self,
        whole: GraphModule,
        expander: Expander,
        frozen: Iterable[int],
        settings: Settings,
        is_training: bool,
    ) -> None:
        # AOTAutograd then passes the arguments as one list.
        self._boxed_call = True
        self.whole, self._expander = whole, expander
        self.regions: list[Region] = []
        placeholders = whole.graph.find_nodes(op="placeholder")
        weights = {placeholders[i] for i in frozen}

        def wrap(module: GraphModule, inputs: list[Node]) -> Region:
            positions = {i for i, node in enumerate(inputs) if node in weights}
            self.regions.append(self.region_type(module, positions, settings, is_training))
            return self.regions[-1]

        self.cut = partition(whole, wrap)
        self._run = self.cut.forward
        if log.isEnabledFor(logging.INFO):
            log.info("cut a graph into the regions %s", [region.name for region in self.regions])
            for op in self.left:
                log.info("left %s at %s to PyTorch: %s", op.op, op.name, op.reason)

    def __call__(self, arguments: list[Any]) -> Any:
        if _recording.active:
            _recording.note_left(self.left)
        return self._run(*arguments)

    @property
    def workspace_bytes(self) -> int:
        """The largest that a region has taken so far."""
        return max((n for region in self.regions for n in region.list_workspaces()), default=0)

    @functools.cached_property
    def left(self) -> list[_recording.LeftOp]:
        """Views and arithmetic on sizes cost nothing, and are not listed."""
        members = find_members(self.whole.graph)
        return [
            _recording.LeftOp(
                name_node(node),
                str(node.target),
                _find_reason(node, self._expander),
                *_count_work(node),
            )
            for node in self.whole.graph.nodes
            if node.op == "call_function" and node not in members and get_tensors([node])
            if node.target is not operator.getitem and not is_view(node)
        ]
