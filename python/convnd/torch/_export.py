# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Compiles a model, with its weights, to an object file for a C program."""

import os
from typing import Any

import numpy as np
from torch import Tensor
from torch.fx import GraphModule
from torch.utils._pytree import tree_flatten, tree_leaves

from .. import _files
from .. import _graph as G
from .._session import CompileError, report
from ._expand import Expander
from ._kind import TORCH, read_bytes
from ._lower import can_lower, lower_graph
from ._names import name_node
from ._partition import WRITE
from ._standalone import attention_as_products
from ._whole import compile


def _embed(graph: G.Graph, tensor: Tensor) -> G.Tensor:
    dtype = G.numpy_dtype(G.dtype_of(tensor.dtype))
    return graph.constant(np.frombuffer(read_bytes(tensor), dtype).reshape(tensor.shape))


def _lift_constants(module: GraphModule) -> list[Tensor]:
    """Makes the tensors that the graph holds its first inputs, and gives them."""
    constants: list[Tensor] = []
    for node in module.graph.find_nodes(op="get_attr"):
        if isinstance(tensor := getattr(module, str(node.target)), Tensor):
            with module.graph.inserting_before(None):
                given = module.graph.placeholder(f"{node.name}_given")
            node.replace_all_uses_with(given, propagate_meta=True)
            module.graph.erase_node(node)
            constants.insert(0, tensor)
    return constants


def export(
    model: Any,
    *inputs: Any,
    path: _files.FilePath,
    chip: str | None = None,
    fast_math: bool = False,
) -> None:
    """Writes the object `path`, and its header and launch description beside it.

    Its function takes the tensors among `inputs` and gives those of the result, all row-major. It
    is for their sizes, and for their kind of device.
    """
    tensors = [leaf for leaf in tree_leaves(inputs) if isinstance(leaf, Tensor)]
    if not tensors:
        raise ValueError("inputs must hold a tensor")
    compiled = compile(model)
    with attention_as_products():
        whole = compiled._trace(None, *tree_flatten((inputs, {}))).form.program.whole
    weights = _lift_constants(whole) + compiled._state.get_tensors()
    Expander().expand(whole)
    for node in whole.graph.nodes:
        if node.op not in ("placeholder", "output") and (
            node.target is WRITE or not can_lower(node)
        ):
            raise CompileError(f"{name_node(node)}: an object cannot hold {node.target}")
    graph = G.Graph()
    given = [graph.input(x.shape, G.dtype_of(x.dtype)) for x in tensors]
    try:
        results = lower_graph(graph, whole, [*(_embed(graph, w) for w in weights), *given])
    except G.GraphError as error:
        raise CompileError(f"{graph.location}: {error}") from None
    text = graph.finish([y for y in results if isinstance(y, G.Tensor)], embed_weights=True).text
    write_object(text, tensors[0], path, chip, fast_math)


def write_object(
    text: str, like: Tensor, path: _files.FilePath, chip: str | None, fast_math: bool
) -> None:
    """It is for the kind of device that holds `like`."""
    flags = ["emit=object", f"o={os.fspath(path)}", *[f"chip={chip}"] * bool(chip)]
    device = TORCH.view(like)[1][0]
    report(text.encode(), device, flags + ["fast-math"] * fast_math, os.fspath(path))
