# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Cuts an ATen graph into regions around its convolutions, and what PyTorch keeps."""

import operator
from collections.abc import Callable, Collection, Container
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from .._reach import reach as reach
from ._lower import can_lower, get_tensors
from ._rules import CONVOLUTIONS
from ._strides import get_order, is_dense, restride

# Takes a region, and the nodes of the whole graph that are its inputs.
Wrap = Callable[[GraphModule, list[Node]], Callable[..., Any]]

# In a node's meta: only regions read it, so it may have other strides than were traced.
ANY_STRIDES = "convnd_any_strides"
# In a node's meta: it passes from the forward graph to the backward one, and to nothing else.
SAVED = "convnd_saved"
# In a node's meta: it belongs in a region even if nothing connects it to a convolution.
REQUIRED = "convnd_required"

WRITE = torch.ops.aten.copy_.default
_CONVOLUTION = torch.ops.aten.convolution.default


def is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.all_input_nodes[0])
    return getattr(node.target, "is_view", False)


def is_random(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def _may_write(node: Node) -> bool:
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def _get_device(node: Node) -> torch.device:
    return get_tensors([node])[0].device


def _find_final_writes(graph: Graph) -> list[Node]:
    """The graph ends by updating inputs, such as a batch norm's running statistics."""
    writes, node = [], graph.output_node().prev
    while node.target is WRITE:
        to, traced = node.all_input_nodes[0], node.meta["val"]
        is_plain = to.op == "placeholder" and not node.users and can_lower(node)
        if is_plain and is_dense(traced) and traced.storage_offset() == 0:
            writes.append(node)
        node = node.prev
    return writes


def find_members(graph: Graph, decomposable: Container[Node] = ()) -> set[Node]:
    """The nodes for regions: those that supported ops connect to a convolution."""

    def is_supported(node: Node) -> bool:
        op = node.all_input_nodes[0] if node.target is operator.getitem else node
        return op in decomposable or (op.target is not WRITE and can_lower(op))

    supported = set(filter(is_supported, graph.nodes))
    seeds = [n for n in supported if str(n.target) in CONVOLUTIONS or n.meta.get(REQUIRED)]
    devices = set(map(_get_device, seeds))
    writes = [node for node in _find_final_writes(graph) if _get_device(node) in devices]
    supported.update(writes)
    # Inputs connect too, as a result's gradient does those of the last layer's weights.
    within = supported.union(n for n in graph.find_nodes(op="placeholder") if get_tensors([n]))
    return supported & reach(seeds + writes, within, lambda n: [*n.all_input_nodes, *n.users])


def find_constants(graph: Graph, within: Container[Node]) -> set[Node]:
    """The nodes that depend on no tensor from outside."""
    found: set[Node] = set()
    for node in graph.nodes:
        if node in within and not get_tensors([n for n in node.all_input_nodes if n not in found]):
            found.add(node)
    return found


def extract(nodes: Collection[Node], inputs: list[Node], results: list[Node]) -> GraphModule:
    """A function of `inputs` that runs `nodes`, which may read their module's attributes."""
    graph = Graph()
    copies = {given: graph.placeholder(given.name) for given in inputs}
    for given in inputs:
        copies[given].meta = given.meta
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output([copies[node] for node in results])
    return GraphModule(results[0].graph.owning_module or torch.nn.Module(), graph)


def find_inputs(nodes: Collection[Node]) -> list[Node]:
    inside = set(nodes)
    return list({g: None for node in nodes for g in node.all_input_nodes if g not in inside})


class _Partitioner:
    """Gathers members until PyTorch needs one, so PyTorch's own ops keep their order."""

    def __init__(self, graph: Graph, wrap: Wrap) -> None:
        self.wrap, self.graph = wrap, Graph()
        self.positions = {node: i for i, node in enumerate(graph.nodes)}
        self.members = find_members(graph)
        # Views and constants cost nothing, so each reader makes its own. That way PyTorch's
        # tensors alias as they were traced to.
        constants = find_constants(graph, self.members)
        self.cheap = constants.union(filter(is_view, self.members))
        # What PyTorch reads, and so needs with the strides that were traced.
        self.exposed: set[Node] = set()
        for node in reversed(graph.nodes):
            if any(self._exposes(user, node) for user in node.users):
                self.exposed.add(node)
        for node in graph.nodes:
            if node in self.cheap and node in self.exposed and self._replaces_its_base(node):
                self.cheap.remove(node)
        self.copies: dict[Node, Node] = {}
        self.gathered: dict[Node, None] = {}

    def _exposes(self, user: Node, node: Node) -> bool:
        if user.op == "output":
            return node in self.cheap or not node.meta.get(SAVED)
        return user not in self.members or (user in self.cheap and user in self.exposed)

    def _replaces_its_base(self, view: Node) -> bool:
        """Whether a region can give the view itself, which spares a call from Python."""
        inputs = [given for given in view.all_input_nodes if get_tensors([given])]
        if len(inputs) != 1 or not isinstance(traced := view.meta["val"], torch.Tensor):
            return False
        base = inputs[0]
        if base not in self.members or base in self.cheap or len(base.users) > 1:
            return False
        return is_dense(traced) and str(traced.numel()) == str(base.meta["val"].numel())

    def add(self, node: Node) -> None:
        if node not in self.members:
            if _may_write(node) or node.op == "output":
                self._close()
            elif later := self._find_later(node):
                self.gathered = {other: None for other in self.gathered if other not in later}
                self._close()
                self.gathered = later
            self._copy(node)
        elif node not in self.cheap and node.target is not operator.getitem:
            if self.gathered and _get_device(node) != _get_device(next(iter(self.gathered))):
                self._close()
            # Only tensors leave a region, so an op's several results join it together.
            results = [user for user in node.users if user.target is operator.getitem]
            self.gathered |= dict.fromkeys([node, *results])

    def _find_later(self, node: Node) -> dict[Node, None]:
        """What `node` does not need, if that holds a layer which will run again.

        The turns of an unrolled loop then share a region, with its packed weights and its state.
        """

        def list_pending(user: Node) -> list[Node]:
            return [given for given in user.all_input_nodes if given not in self.copies]

        needed = reach([node], self.members, list_pending)
        if needed.isdisjoint(self.gathered):
            return {}
        needed.update(u for n in [*needed] for u in n.users if u.target is operator.getitem)
        later = {other: None for other in self.gathered if other not in needed}
        repeats = any(
            user.target is _CONVOLUTION and self.positions[user] > self.positions[node]
            for other in later
            if other.target is _CONVOLUTION
            for user in other.args[1].users  # type: ignore[union-attr]
        )
        return later if repeats else {}

    def _copy(self, node: Node) -> None:
        for given in node.all_input_nodes:
            if given in self.gathered:
                self._close()
            elif given not in self.copies:
                self._copy(given)
        self.copies[node] = self.graph.node_copy(node, self.copies.__getitem__)
        if node.op == "placeholder" and node.meta.get(SAVED) and node in self.exposed:
            order = get_order(node.meta["val"])
            self.copies[node] = self.graph.call_function(restride, (self.copies[node], order))

    def _leaves(self, node: Node) -> bool:
        """Whether anything but the gathered nodes reads it."""
        return any(
            self._leaves(user) if user in self.cheap else user not in self.gathered
            for user in node.users
        )

    def _close(self) -> None:
        results = [node for node in self.gathered if node.target is WRITE or self._leaves(node)]
        inside, self.gathered = self.cheap.union(self.gathered), {}
        if not results:
            return
        needed = reach(results, inside, lambda node: node.all_input_nodes)
        nodes = sorted(needed, key=self.positions.__getitem__)
        for node in results:
            node.meta[ANY_STRIDES] = node not in self.exposed and node.target is not WRITE
        inputs = find_inputs(nodes)
        function = self.wrap(extract(nodes, inputs, results), inputs)

        def convnd_region(*arguments: Any) -> Any:
            return function(*arguments)

        call = self.graph.call_function(convnd_region, tuple(self.copies[g] for g in inputs))
        for i, node in enumerate(results):
            if node.users:
                self.copies[node] = self.graph.call_function(operator.getitem, (call, i))


def partition(module: GraphModule, wrap: Wrap) -> GraphModule:
    """Only inputs may be written, as in AOTAutograd's graphs."""
    partitioner = _Partitioner(module.graph, wrap)
    for node in module.graph.nodes:
        partitioner.add(node)
    return GraphModule(module, partitioner.graph)
