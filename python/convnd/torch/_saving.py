# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Splits a training graph into its two passes, and so chooses what is saved between them."""

import contextlib
import math
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.utils._pytree import tree_leaves

from .._graph import GraphError
from ._expand import Expander
from ._lower import get_tensors, is_pointwise
from ._partition import SAVED, is_view, reach
from ._prepare import MAX_POOL_GRADIENTS, get_packet, has_convolutions, insert, retarget, simplify
from ._rules import CONVOLUTIONS
from ._strides import is_dense

aten = torch.ops.aten

_LAYERS = {*CONVOLUTIONS, "aten.mm.default", "aten.addmm.default", "aten.bmm.default"}


def split_joint_graph(
    expander: Expander, module: GraphModule, *arguments: Any, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    """PyTorch's min-cut partitioner chooses what the forward pass saves for the backward pass."""
    from torch._functorch import config, partitioners

    options["num_fwd_outputs"] = num_fwd_outputs
    # To compute something again is cheap only where it fuses.
    if not has_convolutions(module.graph) and not partitioners.has_recomputable_ops(module):
        return partitioners.default_partition(module, *arguments, **options)
    _differentiate_from_results(module.graph)
    # It knows that elementwise ops are cheap, but must see into a norm to recompute its result.
    simplify(module, expander, is_pointwise)
    _spell_out_leaky_relus(module.graph)
    _narrow_indices(module.graph)
    retarget(module.graph, aten._unsafe_view.default, aten.view.default)
    if config.activation_memory_budget == 1:
        _keep_costly_operands(module.graph, num_fwd_outputs)
    with config.patch(recompute_views=True, ban_recompute_materialized_backward=False):
        forward, backward = partitioners.min_cut_rematerialization_partition(
            module, *arguments, **options
        )
    results: Any = forward.graph.output_node().args[0]
    saved = set(results[num_fwd_outputs:]) - set(results[:num_fwd_outputs])
    _hoist_saved(forward.graph, results[:num_fwd_outputs])
    names = {node.name for node in saved if node.op == "call_function" and _is_plain(node)}
    for node in *forward.graph.nodes, *backward.graph.find_nodes(op="placeholder"):
        if node.name in names:
            node.meta = node.meta | {SAVED: True}
    return forward, backward


def _keep_costly_operands(graph: Graph, num_results: int) -> None:
    """A layer's input may be recomputed from one activation, which its input gradient reads.

    Sums of several would hold a whole chain of residual blocks at once, and weights are small.
    """
    from torch.utils.checkpoint import CheckpointPolicy

    results = tree_leaves(graph.output_node().args)[:num_results]
    results = [node for node in results if isinstance(node, Node)]
    forward = reach(results, set(graph.nodes), lambda node: node.all_input_nodes)
    for layer in [node for node in forward if str(node.target) in _LAYERS]:
        for node in layer.all_input_nodes:
            while is_view(node):
                node = node.all_input_nodes[0]
            if node.op == "call_function" and not _maps_one_activation(node):
                node.meta.setdefault("recompute", CheckpointPolicy.MUST_SAVE)


def _maps_one_activation(node: Node) -> bool:
    def count(node: Node) -> str:
        return "".join(str(tensor.numel()) for tensor in get_tensors([node]))

    def is_map(node: Node) -> bool:
        return is_pointwise(node) or is_view(node) or node.target is aten._to_copy.default

    size, seen, stack = count(node), {node}, [node]
    sources: list[Node] = []
    while stack and len(sources) < 2:
        if not is_map(node := stack.pop()):
            sources.append(node)
            continue
        given = [n for n in node.all_input_nodes if n not in seen and count(n) == size]
        seen.update(given)
        stack += given
    return len(sources) == 1 and sources[0].op != "placeholder"


def _is_plain(node: Node) -> bool:
    """Whether it is a tensor whose strides follow from an order of its dimensions."""
    traced = node.meta.get("val")
    with contextlib.suppress(GraphError):
        return (
            isinstance(traced, torch.Tensor) and traced.layout == torch.strided and is_dense(traced)
        )
    return False


def _differentiate_from_results(graph: Graph) -> None:
    """A leaky ReLU's result has its operand's sign, and the next layer saves the result anyway."""
    for node in graph.find_nodes(op="call_function", target=aten.leaky_relu_backward.default):
        dy, x, slope, _ = node.args
        for y in list(x.users):
            is_same = y.target is aten.leaky_relu.default and (*y.args, 0.01)[1] == slope
            if is_same and isinstance(slope, float) and slope > 0 and y < node:
                node.args = dy, y, slope, True
                break


def _spell_out_leaky_relus(graph: Graph) -> None:
    """PyTorch 2.11 does not know that they are elementwise, and would save them after a norm."""
    if not any("var_mean" in str(node.target) for node in graph.nodes):
        return
    for node in graph.find_nodes(op="call_function", target=aten.leaky_relu.default):
        x, slope = (*node.args, node.kwargs.get("negative_slope", 0.01))[:2]
        if not is_pointwise(node):
            traced = node.meta["val"]
            is_positive = insert(node, aten.gt.Scalar, traced > 0, x, 0)
            scaled = insert(node, aten.mul.Tensor, traced * slope, x, slope)
            node.target, node.args, node.kwargs = aten.where.self, (is_positive, x, scaled), {}


def _hoist_saved(graph: Graph, results: list[Any]) -> None:
    """What is computed only to be saved comes last, and would keep its operands alive."""
    visible = set(results)
    ends = [node for node in graph.nodes if node.is_impure() or node in visible]
    needed = reach(ends[:-1], set(graph.nodes), lambda node: node.all_input_nodes)
    for node in list(graph.nodes)[:-1]:
        if node not in needed and node.all_input_nodes:
            last = max(node.all_input_nodes)
            if last.op == "call_function":
                last.append(node)


def _narrow_indices(graph: Graph) -> None:
    """Offers a max pool's indices in a narrower type, which is cheaper to save."""
    for node in [node for node in graph.nodes if get_packet(node) in MAX_POOL_GRADIENTS]:
        axes = 2 if "2d" in str(node.target) else 3
        size, indices = math.prod(node.meta["val"].shape[-axes:]), node.args[-1]
        if isinstance(size, int) and size <= 1 << 31:
            for dtype in torch.int16 if size <= 1 << 15 else torch.int32, torch.int64:
                traced = indices.meta["val"].to(dtype)
                indices = insert(node, aten._to_copy.default, traced, indices, dtype=dtype)
            node.update_arg(len(node.args) - 1, indices)
