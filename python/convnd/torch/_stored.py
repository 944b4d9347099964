# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Saves a compiled model, and runs a saved one without tracing or compiling."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from .. import _archive, _files, _recording
from .._cache import remember
from .._explain import Explanation, explain
from .._layout import invert
from ._json import decode, encode
from ._partition import WRITE
from ._program import Program
from ._stored_graph import restore_program, restore_tensor, save_program, save_tensor
from ._strides import get_order


class Form(NamedTuple):
    """All of a trace that is saved. Its program takes the weights and then the inputs."""

    program: Program
    call: tuple[Any, ...]
    # PyTorch's condition on the sizes and strides of the inputs.
    guards: str | None
    arguments: pytree.TreeSpec
    results: pytree.TreeSpec


def describe_call(leaves: Sequence[Any]) -> tuple[Any, ...]:
    """What a trace depends on, apart from the model and the inputs' sizes and strides."""
    return (
        *(torch.is_autocast_enabled(d) and torch.get_autocast_dtype(d) for d in ("cpu", "cuda")),
        *(
            (x.dtype, x.device, x.ndim) if isinstance(x, Tensor) else (repr(type(x)), x)
            for x in leaves
        ),
    )


def _save_form(form: Form, weights: int, add: _archive.Add) -> Any:
    graph = form.program.whole.graph
    inputs = graph.find_nodes(op="placeholder")[weights:]
    if len(pytree.tree_leaves(graph.output_node().args)) != form.results.num_leaves:
        raise ValueError("a model that changes the shape of an input cannot be saved")
    try:
        structures = [pytree.treespec_dumps(spec) for spec in (form.arguments, form.results)]
    except NotImplementedError as error:
        raise ValueError(f"a saved model cannot take or give this type: {error}") from None
    is_written = any(
        n.args[0] in inputs for n in graph.find_nodes(op="call_function", target=WRITE)
    )
    return {
        "call": encode(form.call),
        "guards": form.guards,
        "structures": structures,
        # Inputs with other strides are copied to these orders.
        "orders": None if is_written else [get_order(node.meta["val"]) for node in inputs],
        "nodes": save_program(form.program, add),
        "left": [dataclasses.astuple(op) for op in form.program.left],
    }


def save_model(path: _files.FilePath, weights: list[Tensor], forms: list[Form]) -> None:
    if not forms:
        raise ValueError("the model has not been compiled as it is now; call it before saving it")
    if len({w.device for w in weights if w.is_cuda}) > 1:
        raise ValueError("a model on several GPUs cannot be saved")

    def describe(add: _archive.Add) -> Any:
        return {
            "weights": [save_tensor(weight, add) for weight in weights],
            "traces": [_save_form(form, len(weights), add) for form in forms],
        }

    _archive.save(path, "torch", describe)


class _StoredTrace:
    def __init__(self, state: Any, members: _archive.Members) -> None:
        self.arguments, self.results = map(pytree.treespec_loads, state["structures"])
        self.call, self.orders = decode(state["call"]), state["orders"]
        self.left, self._guards = [_recording.LeftOp(*op) for op in state["left"]], state["guards"]
        self.run = restore_program(state["nodes"], members)
        self._verdicts: dict[object, bool] = {}

    def accepts(self, inputs: list[Tensor]) -> bool:
        from torch.fx.experimental.symbolic_shapes import ShapeEnv

        key = tuple((x.shape, x.stride(), x.storage_offset()) for x in inputs)
        if (verdict := self._verdicts.get(key)) is None:
            verdict = not self._guards or bool(
                ShapeEnv().evaluate_guards_expression(self._guards, inputs)
            )
            remember(self._verdicts, key, verdict, limit=256)
        return verdict


def _copy_to(x: Tensor, order: list[int]) -> Tensor:
    stored = x.permute(order).clone(memory_format=torch.contiguous_format)
    return stored.permute(invert(tuple(order)))


class StoredModel:
    """What `convnd.load` gives for a PyTorch model. It takes what it was compiled for."""

    def __init__(self, state: Any, members: _archive.Members) -> None:
        self._weights = [restore_tensor(weight, members) for weight in state["weights"]]
        self._traces = [_StoredTrace(trace, members) for trace in state["traces"]]
        # The weights' bytes are not kept, since the tensors hold them.
        named = json.dumps(state["traces"])
        self._state, self._members = state, [members[name] for name in members if name in named]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        leaves, structure = pytree.tree_flatten((arguments, keywords))
        call, inputs = describe_call(leaves), [x for x in leaves if isinstance(x, Tensor)]
        traces = [t for t in self._traces if t.call == call and t.arguments == structure]
        # A trace holds the casts of autocast already.
        with torch.no_grad(), torch._C._DisableAutocast():
            for trace in traces:
                if trace.accepts(inputs):
                    return self._run(trace, inputs)
            for trace in traces:
                if trace.orders and trace.accepts(copies := [*map(_copy_to, inputs, trace.orders)]):
                    return self._run(trace, copies)
        given = [f"{x.dtype} {list(x.shape)} on {x.device}" for x in inputs]
        raise ValueError(
            f"the model was not saved for a call like this, with {', '.join(given)}; "
            "the structure, the values that are no tensors and autocast must be the same too"
        )

    def _run(self, trace: _StoredTrace, inputs: list[Tensor]) -> Any:
        _recording.note_left(trace.left)
        return pytree.tree_unflatten(trace.run(*self._weights, *inputs), trace.results)

    def explain(self, *arguments: Any, **keywords: Any) -> Explanation:
        return explain(self, *arguments, **keywords)

    def save(self, path: _files.FilePath) -> None:
        _archive.save(path, "torch", self._describe)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredModel, _archive.copy(self._describe)

    def _describe(self, add: _archive.Add) -> Any:
        for data in self._members:
            add(data)
        return self._state | {"weights": [save_tensor(weight, add) for weight in self._weights]}


restore = StoredModel
