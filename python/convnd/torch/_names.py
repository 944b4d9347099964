# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Names the nodes of a graph after the modules that made them."""

import contextlib
import re
import threading
from collections.abc import Iterator
from typing import Any

from torch import nn
from torch.fx import GraphModule, Node, traceback

from ._rules import CONVOLUTIONS

_KEY = "convnd_module"


def find_module(node: Node) -> str:
    """Its path in the model, as `named_modules` gives it. It is empty for the model's own ops."""
    if noted := node.meta.get("custom", {}).get(_KEY):
        return str(noted)
    for key, suffix in ("nn_module_stack", ""), ("fwd_nn_module_stack", ".backward"):
        if stack := node.meta.get(key):
            # Dynamo gives an expression, such as L['self']._modules['blocks'][0].conv.
            path = re.sub(r"getattr|_modules|[LG]\['\w+'\]", "", [*stack.values()][-1][0])
            words = re.findall(r"\w+", path)
            return ".".join(words) + suffix * bool(words)
    return ""


def name_node(node: Node) -> str:
    """The location of its ops, which messages, `explain` and the names of kernels show."""
    module = find_module(node)
    return f"{module}/{node.name}" if module else node.name


def name_region(module: GraphModule) -> str:
    """Its first and last convolution."""
    nodes = [node for node in module.graph.nodes if node.op == "call_function"]
    nodes = [node for node in nodes if str(node.target) in CONVOLUTIONS] or nodes
    ends = [find_module(node) or node.name for node in nodes[:1] + nodes[-1:]]
    return " to ".join(dict.fromkeys(ends))


@contextlib.contextmanager
def note_modules() -> Iterator[None]:
    """Makes a trace without Dynamo keep each op's module."""
    paths: dict[int, str] = {}
    scopes: list[contextlib.ExitStack] = []
    thread = threading.get_ident()

    def enter(module: nn.Module, _: Any) -> None:
        if threading.get_ident() != thread:
            return
        if id(module) not in paths:
            paths.update((id(inner), path) for path, inner in module.named_modules())
        scopes.append(contextlib.ExitStack())
        scopes[-1].enter_context(traceback.annotate({_KEY: paths[id(module)]}))

    def leave(*_: Any) -> None:
        if threading.get_ident() == thread and scopes:
            scopes.pop().close()

    hooks = nn.modules.module
    with (
        traceback.preserve_node_meta(),
        hooks.register_module_forward_pre_hook(enter),
        hooks.register_module_forward_hook(leave, always_call=True),
    ):
        yield
