# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Turns a module and its loss into an MLIR function, for convnd.training."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from .. import _graph as G
from .. import _state
from .._session import CompileError
from ._losses import TRAINING_RULES
from ._lower import lower_graph


def _take_updates(traced: GraphModule) -> list[int]:
    """Makes a result of each new value of an argument, and gives those arguments' positions."""
    graph = traced.graph
    arguments = graph.find_nodes(op="placeholder")
    updates = graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    (output,) = graph.find_nodes(op="output")
    output.args = ([*tree_leaves(output.args[0]), *(update.args[1] for update in updates)],)
    positions = [arguments.index(update.args[0]) for update in updates]
    for update in updates:
        update.replace_all_uses_with(update.args[1])
        graph.erase_node(update)
    graph.eliminate_dead_code()
    return positions


class TracedModel:
    """Its function takes the inputs, the module's other tensors, and the trained parameters."""

    def __init__(
        self, module: Any, loss: Callable[[Any, Any], Any] | None, parameters: Sequence[Any]
    ) -> None:
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"model must be a torch.nn.Module or MLIR, not {type(module).__name__}")
        names = {id(parameter): name for name, parameter in module.named_parameters()}
        for i, parameter in enumerate(parameters):
            if id(parameter) not in names or not parameter.requires_grad:
                raise ValueError(
                    f"the optimiser's parameter {i} is frozen, or is not one of the model's"
                )
        self._module, self._loss, self._parameters = module, loss, parameters
        self._trained = [names[id(parameter)] for parameter in parameters]
        tensors = dict(module.named_parameters()) | dict(module.named_buffers())
        self._others = [name for name in tensors if name not in self._trained]
        # The owners are kept, since `Module.to` replaces a buffer.
        places = [name.rpartition(".") for name in self._others]
        self._places = [(module.get_submodule(owner), name) for owner, _, name in places]
        self._layers = list(module.modules())

    def _get_tensors(self, inputs: Sequence[Any]) -> list[torch.Tensor]:
        for i, tensor in enumerate(inputs):
            if not isinstance(tensor, torch.Tensor):
                raise TypeError(f"input {i} must be a torch.Tensor, not {type(tensor).__name__}")
        return [*inputs, *(getattr(owner, name) for owner, name in self._places)]

    def get_key(self, inputs: Sequence[Any]) -> object:
        device = self._parameters[0].device.type
        return (
            torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device),
            *(layer.training for layer in self._layers),
            *((t.shape, t.dtype, _state.get_order(t)) for t in self._get_tensors(inputs)),
        )

    def get_arguments(self, inputs: Sequence[Any]) -> list[Any]:
        return [_state.as_stored(tensor) for tensor in self._get_tensors(inputs)]

    def build(self, inputs: Sequence[Any]) -> str:
        count = len(inputs)

        def run(*arguments: torch.Tensor) -> Any:
            state = dict(zip(self._others + self._trained, arguments[count:], strict=True))
            if self._loss is None:
                return torch.func.functional_call(self._module, state, arguments[:count])
            output = torch.func.functional_call(self._module, state, arguments[: count - 1])
            return self._loss(output, arguments[count - 1])

        tensors = [t.detach() for t in (*self._get_tensors(inputs), *self._parameters)]
        # Otherwise a batch norm's schema would hide that it changes its statistics.
        with torch.no_grad(), enable_python_dispatcher(), torch.backends.cudnn.flags(enabled=False):
            traced = make_fx(torch.func.functionalize(run), tracing_mode="fake")(*tensors)
        updated = _take_updates(traced)
        calls = {str(node.target) for node in traced.graph.nodes if node.op == "call_function"}
        if missing := sorted(name for name in calls - set(TRAINING_RULES) if "getitem" not in name):
            raise CompileError(f"a training step cannot hold {', '.join(missing)}")

        graph, views = G.Graph(), []
        orders = [_state.get_order(tensor) for tensor in tensors]
        try:
            for tensor, order in zip(tensors, orders, strict=True):
                stored = graph.input([tensor.shape[i] for i in order], G.dtype_of(tensor.dtype))
                views.append(stored.permute([order.index(i) for i in range(tensor.ndim)]))
            results = lower_graph(graph, traced, views, TRAINING_RULES)
        except G.GraphError as error:
            raise CompileError(f"{graph.location}: {error}") from None
        overwrites = dict(enumerate(updated, len(results) - len(updated)))
        for result, argument in overwrites.items():
            results[result] = results[result].permute(orders[argument])
        return graph.finish(results, embed_weights=True, overwrites=overwrites).text
