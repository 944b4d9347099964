# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Writes the calls of a graph and their arguments as JSON, and reads them back."""

import functools
import math
import operator
from typing import Any

import torch
from torch.fx import Node

# The functions that graphs call beside ATen's ops. They index tuples and compute sizes.
_FUNCTIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module, names in (
        (operator, "add and_ eq floordiv ge getitem gt le lt mod mul ne neg or_ pow sub truediv"),
        (math, "ceil floor trunc"),
        (torch, "sym_float sym_int sym_ite sym_max sym_min sym_not sym_sum"),
    )
    for name in names.split()
}


def name_function(function: Any) -> str:
    if isinstance(function, torch._ops.OpOverload):
        return f"ops.{function}"
    if names := [name for name, known in _FUNCTIONS.items() if known is function]:
        return names[0]
    raise ValueError(f"a saved model cannot call {function}")


def find_function(name: str) -> Any:
    try:
        function: Any = _FUNCTIONS.get(name) or functools.reduce(getattr, name.split("."), torch)
    except AttributeError:
        raise ValueError(f"it calls {name}; import the library that defines that") from None
    return function


def encode(value: Any) -> Any:
    """A node stands for its name, and a GPU for whichever is current when it is read."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list | tuple):
        items = list(map(encode, value))
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, Node):
        return {"node": value.name}
    if isinstance(value, torch.device):
        return {"device": value.type}
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return {"torch": str(value).removeprefix("torch.")}
    raise ValueError(f"a saved model cannot hold a {type(value).__name__}")


def decode(value: Any, nodes: dict[str, Node] | None = None) -> Any:
    match value:
        case list():
            return [decode(item, nodes) for item in value]
        case {"tuple": items}:
            return tuple(decode(items, nodes))
        case {"node": name}:
            return (nodes or {})[name]
        case {"device": "cuda"} if not torch.cuda.is_available():
            raise ValueError("it was compiled for cuda, but PyTorch finds no GPU")
        case {"device": kind}:
            return torch.empty(0, device=kind).device
        case {"torch": name}:
            return getattr(torch, name)
    return value
