# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Saves and copies a model, as its graph, its options and its kernels."""

from typing import TYPE_CHECKING, Any

import onnx

from .. import _archive
from ._builder import Builder
from ._reading import read

if TYPE_CHECKING:
    from ._model import Model


def _save_graph(proto: onnx.ModelProto, add: _archive.Add) -> dict[str, Any]:
    """Keeps the weights apart, since a serialized model holds at most 2 GiB."""
    bare, weights = onnx.ModelProto(), []
    bare.CopyFrom(proto)
    for i, tensor in enumerate(bare.graph.initializer):
        if tensor.HasField("raw_data"):
            weights.append((i, add(tensor.raw_data)))
            tensor.ClearField("raw_data")
    return {"graph": add(bare.SerializeToString()), "weights": weights}


def describe(model: "Model", add: _archive.Add, is_copy: bool = False) -> dict[str, Any]:
    """A copy has no kernels, and keeps the number of its GPU."""
    build = model._build
    programs = {} if is_copy else build.list_programs()
    shapes = {name: [e and int(e) for e in shape] for name, shape in model._shapes.items()}
    return _save_graph(model._proto, add) | {
        "target": build.target if is_copy else build.target.partition(":")[0],
        "chip": build.chip,
        "fast_math": bool(build.fast_math),
        "shapes": shapes,
        "fallback": bool(model._fallback),
        "programs": {key: add(program) for key, program in programs.items()},
    }


def restore(state: Any, members: _archive.Members) -> "Model":
    from ._model import Model

    proto = read(bytearray(members[state["graph"]]))
    for i, data in state["weights"]:
        proto.graph.initializer[i].raw_data = members[data]
    programs = {key: members[program] for key, program in state["programs"].items()}
    build = Builder(state["target"], state["chip"], state["fast_math"], programs)
    return Model(proto, state["shapes"], build, state["fallback"])
