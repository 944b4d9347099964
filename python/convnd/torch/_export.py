# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Compiles a model, with its weights, to an object file for a C program."""

import os
from typing import Any

from torch import Tensor
from torch.fx import GraphModule
from torch.utils._pytree import tree_flatten, tree_leaves

from .. import _files
from .._layout import row_major
from .._session import CompileError, report
from ._kind import TORCH
from ._names import name_node
from ._partition import is_random
from ._standalone import Standalone
from ._whole import compile


def export(
    model: Any,
    *inputs: Any,
    path: _files.FilePath,
    chip: str | None = None,
    fast_math: bool = False,
) -> None:
    """Writes the object `path`, and its header and launch description beside it.

    Its function takes the tensors among `inputs` and gives each of the result's once, all
    row-major. It is for their sizes, and for their kind of device.
    """
    tensors = [leaf for leaf in tree_leaves(inputs) if isinstance(leaf, Tensor)]
    if not tensors:
        raise ValueError("inputs must hold a tensor")
    compiled = compile(model)
    weights, programs = compiled._state.get_tensors(), []

    def keep(module: GraphModule) -> GraphModule:
        for node in filter(is_random, module.graph.nodes):
            raise CompileError(f"{name_node(node)}: an object cannot draw random numbers")
        programs.append(Standalone(module, len(weights), "an object"))
        return module

    compiled._trace(None, *tree_flatten((inputs, {})), keep)
    program = programs[-1]
    for orders in program.orders, program.result_orders:
        orders[:] = [row_major(len(order)) for order in orders]
    text = program.lower(embedded=[*weights, *program.draw()])
    write_object(text, tensors[0], path, chip, fast_math)


def write_object(
    text: str, like: Tensor, path: _files.FilePath, chip: str | None, fast_math: bool
) -> None:
    """It is for the kind of device that holds `like`."""
    flags = ["emit=object", f"o={os.fspath(path)}", *[f"chip={chip}"] * bool(chip)]
    device = TORCH.view(like)[1][0]
    report(text.encode(), device, flags + ["fast-math"] * fast_math, os.fspath(path))
