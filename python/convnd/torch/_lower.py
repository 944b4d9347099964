# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Translates ATen graphs, whose nodes have meta["val"], into convnd._graph."""

import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map

from .. import _graph as G
from ._names import name_node
from ._rules import RULES
from ._rules.registry import GRAPH
from ._strides import get_example

Rules = Mapping[str, Callable[..., Any]]

# In a node's meta: what `can_lower` found. Copies of the node keep it.
_VERDICT = "convnd_can_lower"

_get_signature = functools.cache(inspect.signature)


def _lower_node(graph: G.Graph, node: Node, values: dict[Node, Any], rules: Rules) -> Any:
    arguments, keywords = map_arg((node.args, node.kwargs), values.__getitem__)
    if node.target is operator.getitem:
        return operator.getitem(*cast(Any, arguments))
    build = rules.get(str(node.target))
    if build is None:
        raise G.GraphError(f"{node.target} is not supported")
    try:
        _get_signature(build).bind(node, *arguments, **keywords)
    except TypeError:
        raise G.GraphError(f"these arguments of {node.target} are not supported") from None
    token = GRAPH.set(graph)
    try:
        return build(node, *arguments, **keywords)
    finally:
        GRAPH.reset(token)


def is_pointwise(node: Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ())


def _is_arithmetic(node: Node) -> bool:
    """Copies and casts are not: they pass a tensor on, or are meant to round."""
    is_copy = "clone" in str(node.target) or "convert" in str(node.target)
    return is_pointwise(node) and not is_copy


def _may_skip_rounding(node: Node) -> bool:
    """As under Inductor, but only with one reader, so that no two see different values."""
    if len(node.users) != 1 or not (_is_arithmetic(node) or "batch_norm" in str(node.target)):
        return False
    (user,) = node.users
    readers = list(user.users) if user.target is operator.getitem else [user]
    return len(readers) == 1 and _is_arithmetic(readers[0])


def lower_graph(
    graph: G.Graph,
    module: GraphModule,
    inputs: Sequence[Any],
    rules: Rules = RULES,
    store: Callable[[Node, G.Tensor], G.Tensor] = lambda _, y: y,
) -> list[G.Tensor]:
    """`inputs` holds a symbolic tensor or a number for each placeholder.

    `store` gives what is returned for a result. It is called as soon as that exists, since an op
    that fuses with a later one moves there, and keeps its operands alive until then.
    """
    placeholders = module.graph.find_nodes(op="placeholder")
    values: dict[Node, Any] = dict(zip(placeholders, inputs, strict=True))
    *body, output = (node for node in module.graph.nodes if node.op != "placeholder")
    stored: dict[Node, Any] = {}
    for node in body:
        graph.location, graph.may_skip_rounding = name_node(node), _may_skip_rounding(node)
        values[node] = _lower_node(graph, node, values, rules)
        if values[node] is None and node.users:
            raise G.GraphError(f"result {node.args[1]} of {node.args[0].target} is not supported")
        if output in node.users:
            stored[node] = store(node, values[node])
    return tree_leaves(map_arg(output.args[0], (values | stored).__getitem__))


def get_tensors(nodes: Sequence[Node]) -> list[torch.Tensor]:
    """The traced tensors that the nodes hold."""
    values = tree_leaves([node.meta.get("val") for node in nodes])
    return [value for value in values if isinstance(value, torch.Tensor)]


def can_lower(node: Node, rules: Rules = RULES) -> bool:
    """Tries the node by itself, on the sizes that were traced. Any failure leaves it to PyTorch."""
    if node.target is operator.getitem:
        return can_lower(node.all_input_nodes[0], rules)
    if node.op != "call_function" or str(node.target) not in rules:
        return False
    # A refusal may end once a result is no longer read.
    if not node.meta.get(_VERDICT):
        try:
            node.meta[_VERDICT] = _try(node, rules)
        except Exception:
            node.meta[_VERDICT] = False
    return bool(node.meta[_VERDICT])


def _try(node: Node, rules: Rules) -> bool:
    traced = {given: given.meta["val"] for given in node.all_input_nodes}
    tensors = get_tensors([*traced, node])
    if any(value is None for value in traced.values()) or len({t.device for t in tensors}) != 1:
        return False
    if tensors[0].device.type not in ("cpu", "cuda") or any(
        t.layout != torch.strided for t in tensors
    ):
        return False
    graph = G.Graph()

    def declare(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return get_example(value)
        shape = [get_example(extent) for extent in value.shape]
        if 0 in shape or value.is_conj() or value.is_neg():
            raise G.GraphError("only a plain tensor with elements is supported")
        return graph.input(shape, G.dtype_of(value.dtype))

    values = {given: tree_map(declare, value) for given, value in traced.items()}
    result = _lower_node(graph, node, values, rules)
    pairs = [(result, node)]
    if not isinstance(result, G.Tensor):
        if any(user.target is not operator.getitem for user in node.users):
            return False
        pairs = [(result[user.args[1]], user) for user in node.users]
    # Agreeing with PyTorch on the shape and the type guards against cases that a rule missed.
    return all(ours and ours.type == declare(user.meta["val"]).type for ours, user in pairs)
