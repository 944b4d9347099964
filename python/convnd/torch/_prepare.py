# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Rewrites an ATen graph so that as much of it as possible fits one region."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.fx.proxy import GraphAppendingTracer

from .._graph import GraphError
from ._expand import Expander
from ._lower import get_tensors
from ._rules import CONVOLUTIONS
from ._strides import get_order

aten = torch.ops.aten

MAX_POOL_GRADIENTS = (aten.max_pool2d_with_indices_backward, aten.max_pool3d_with_indices_backward)
_NORMS = (
    aten._native_batch_norm_legit_functional.default,
    aten._native_batch_norm_legit.no_stats,
    aten.native_group_norm.default,
    aten.native_layer_norm.default,
)
# Ops that read only the shape of an argument, and its position.
_TEMPLATES: dict[Any, int] = {
    **dict.fromkeys([aten.full_like, aten.rand_like, aten.randn_like, aten.randint_like], 0),
    **dict.fromkeys([aten.bernoulli.p, aten.normal_functional, aten.uniform], 0),
    **dict.fromkeys([aten.avg_pool2d_backward, aten.avg_pool3d_backward, *MAX_POOL_GRADIENTS], 1),
}


def prepare(module: GraphModule, expander: Expander) -> None:
    """For a graph that is about to be cut into regions."""
    simplify(module, expander, lambda _: False)
    _compute_sizes(module.graph)
    # Some kernels give other strides than were traced, which a view of them would refuse.
    for view in aten.view.default, aten._unsafe_view.default:
        retarget(module.graph, view, aten.reshape.default)


def simplify(module: GraphModule, expander: Expander, keeps: Callable[[Node], bool]) -> None:
    """Leaves ops that have rules, but for those that `keeps` accepts or PyTorch will run."""
    graph = module.graph
    _correct_types(graph)
    if not has_convolutions(graph):
        return
    drop_metadata_checks(graph)
    expander.expand_near_convolutions(module, keeps)
    detach_templates(graph)


def drop_metadata_checks(graph: Graph) -> None:
    """Tracing has checked these, and they would end a region."""
    for node in graph.find_nodes(op="call_function", target=aten._assert_tensor_metadata.default):
        graph.erase_node(node)
    graph.eliminate_dead_code()


def has_convolutions(graph: Graph) -> bool:
    return any(str(node.target) in CONVOLUTIONS for node in graph.nodes)


def retarget(graph: Graph, old: Any, new: Any) -> None:
    for node in graph.find_nodes(op="call_function", target=old):
        node.target = new


def insert(user: Node, op: Any, value: Any, *arguments: Any, **keywords: Any) -> Node:
    """Adds a call before `user`, whose traced result is `value`."""
    with user.graph.inserting_before(user):
        node = user.graph.call_function(op, arguments, keywords)
    node.meta["val"] = value
    return node


def detach_templates(graph: Graph) -> None:
    """A tensor that only gives its shape need neither leave its region nor be saved."""
    for node in list(graph.nodes):
        position = _TEMPLATES.get(node.target, _TEMPLATES.get(get_packet(node)))
        if node.target is aten.convolution_backward.default and not node.args[-1][1]:
            position = 1
        if position is None or (template := node.args[position]).op == "placeholder":
            continue
        traced = template.meta["val"]
        if template.target is aten.empty_permuted.default or traced.layout != torch.strided:
            continue
        # A size that depends on data has no example to find the order by.
        with contextlib.suppress(GraphError):
            order = list(get_order(traced))
            shape = [
                e if isinstance(e, int) else insert(node, aten.sym_size.int, e, template, i)
                for i, e in enumerate(traced.shape)
            ]
            like = {"dtype": traced.dtype, "device": traced.device}
            node.update_arg(
                position, insert(node, aten.empty_permuted.default, traced, shape, order, **like)
            )
    graph.eliminate_dead_code()


def get_packet(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def _correct_types(graph: Graph) -> None:
    """On the CPU, a norm's saved statistics are traced in the type of its input.

    The kernels write and read them in that of its parameters, which autocast leaves wider.
    """

    def retype(node: Node, traced: torch.Tensor) -> None:
        node.meta["val"] = traced
        for user in node.users:
            if user.target in (aten.alias.default, aten.detach.default):
                retype(user, traced)

    for node in graph.nodes:
        if node.target in _NORMS and (parameters := get_tensors(node.all_input_nodes[1:])):
            y, mean, factor, *rest = node.meta["val"]
            if y.device.type == "cpu":
                dtype = parameters[0].dtype
                node.meta["val"] = y, mean.to(dtype), factor.to(dtype), *rest
                for user in node.users:
                    retype(user, node.meta["val"][user.args[1]])


def _compute_sizes(graph: Graph) -> None:
    """Asking a tensor for a dynamic size would end its region, so the size's formula stands in."""
    # These import SymPy, which takes a second.
    from torch.utils._sympy.interp import sympy_interp
    from torch.utils._sympy.reference import PythonReferenceAnalysis

    symbols, placeholders = {}, graph.find_nodes(op="placeholder")
    for node in placeholders:
        if isinstance(traced := node.meta.get("val"), torch.SymInt):
            symbols[traced.node.expr] = Proxy(node, GraphAppendingTracer(graph))
    for node in placeholders:
        for axis, extent in enumerate(getattr(node.meta.get("val"), "shape", ())):
            if isinstance(extent, torch.SymInt) and extent.node.expr not in symbols:
                given = insert(placeholders[-1].next, aten.sym_size.int, extent, node, axis)
                symbols[extent.node.expr] = Proxy(given, GraphAppendingTracer(graph))
    for target in aten.sym_size.int, aten.sym_numel.default:
        for node in graph.find_nodes(op="call_function", target=target):
            if node.args[0].op == "placeholder":
                continue
            # A size that depends on data has no formula.
            with contextlib.suppress(Exception), graph.inserting_before(node):
                size = sympy_interp(PythonReferenceAnalysis, symbols, node.meta["val"].node.expr)
                if isinstance(size, Proxy):
                    size.node.meta.setdefault("val", node.meta["val"])
                    node.replace_all_uses_with(size.node)
                    graph.erase_node(node)
    for node in graph.find_nodes(op="call_function", target=aten.sym_size.int):
        if not node.users:
            graph.erase_node(node)
