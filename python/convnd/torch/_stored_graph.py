# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Saves and restores tensors, and graphs with their compiled regions."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node

from .. import _archive
from .._fork import Lock
from .._session import check_program
from ._compiled import Compiled, Lowered, Settings
from ._json import decode, encode, find_function, name_function
from ._kind import TORCH, read_bytes
from ._lower import get_tensors
from ._program import Program
from ._region import Region, describe_arguments, describe_orders, show_in_profiles


def save_tensor(tensor: Tensor, add: _archive.Add) -> Any:
    form = encode([tuple(tensor.shape), tensor.stride(), tensor.dtype, tensor.device])
    # An expanded tensor has each element once.
    once = tensor[tuple(slice(None if step else 1) for step in tensor.stride())]
    return [*form, add(read_bytes(once))]


def restore_tensor(state: Any, members: _archive.Members) -> Tensor:
    shape, strides, dtype, device = decode(state[:4])
    tensor = torch.empty_strided(shape, strides, dtype=dtype, device=device)
    if tensor.numel():
        once = tensor[tuple(slice(None if step else 1) for step in strides)]
        once.copy_(torch.frombuffer(bytearray(members[state[4]]), dtype=dtype).view(once.shape))
    return tensor


def _save_region(region: Region, add: _archive.Add) -> Any:
    def save(key: object, compiled: Compiled) -> Any:
        function = compiled.get_function()
        text, program = add(compiled.lowered.text.encode()), function._save_program(add)
        return [encode(key), encode(compiled.lowered[1:]), compiled.weights, text, program]

    exact = [
        save(key, found)
        for key, found in [*region.sizes.items()]
        if isinstance(found, Compiled) and not found.lowered.takes_any_size
    ]
    general = [save(key, found) for key, found in [*region.general.items()] if found]
    if not exact and not general:
        raise ValueError(f"the region {region.name} cannot be saved, as it is not compiled")
    return {
        "name": region.name,
        "target": get_tensors([*region.module.graph.nodes])[0].device.type,
        "fast_math": region.settings.fast_math,
        "memory_limit": region.settings.memory_limit,
        "variants": exact + general,
    }


class _StoredRegion(torch.nn.Module):
    def __init__(self, state: Any, members: _archive.Members) -> None:
        super().__init__()
        self._name = state["name"]
        self._settings = Settings(state["fast_math"], memory_limit=state.get("memory_limit"))
        self._variants = {
            decode(key): (Lowered(members[text].decode(), *decode(form)), frozen, members[program])
            for key, form, frozen, text, program in state["variants"]
        }
        # A region starts on its first call, but a file for another chip is refused now.
        device = TORCH.view(torch.empty(1, device=decode({"device": state["target"]})))[1][0]
        check_program(members[state["variants"][0][-1]], device)
        self._compiled: dict[object, Compiled] = {}
        self._lock = Lock()

    def forward(self, *arguments: Any) -> Any:
        key = describe_arguments(arguments)
        if key not in self._variants:
            key = describe_orders(arguments)
        if key not in self._variants:
            raise ValueError(f"the region {self._name} was not saved for these sizes and strides")
        with self._lock:
            if key not in self._compiled:
                lowered, frozen, program = self._variants[key]
                self._compiled[key] = Compiled(
                    lowered, arguments, set(frozen), self._settings, self._name, program
                )
        with show_in_profiles(self._name):
            if (results := self._compiled[key](arguments)) is None:
                raise RuntimeError("call a loaded model once before capturing it")
            return results


def save_program(program: Program, add: _archive.Add) -> Any:
    regions, nodes = iter(program.regions), []
    for node in program.cut.graph.nodes:
        target: Any = None
        if node.op == "get_attr":
            if not isinstance(constant := getattr(program.cut, node.target), Tensor):
                raise ValueError("a saved model cannot hold control flow")
            target = save_tensor(constant, add)
        elif getattr(node.target, "__name__", "") == "convnd_region":
            target = _save_region(next(regions), add)
        elif node.op == "call_function":
            target = name_function(node.target)
        keywords = {name: encode(value) for name, value in node.kwargs.items()}
        nodes.append([node.name, node.op, target, encode(node.args), keywords])
    return nodes


def restore_program(state: Any, members: _archive.Members) -> Callable[..., Any]:
    graph, root = Graph(), torch.nn.Module()
    nodes: dict[str, Node] = {}
    for name, op, target, arguments, keywords in state:
        if op == "get_attr":
            root.register_buffer(name, restore_tensor(target, members))
            target = name
        elif isinstance(target, dict):
            root.add_module(name, _StoredRegion(target, members))
            op, target = "call_module", name
        else:
            target = find_function(target) if target else name
        keywords = {key: decode(value, nodes) for key, value in keywords.items()}
        nodes[name] = graph.create_node(op, target, decode(arguments, nodes), keywords)
    return GraphModule(root, graph).forward
