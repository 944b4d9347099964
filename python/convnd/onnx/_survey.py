# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Finds which nodes of a model ConvNd can compile, and the types of the values between them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import onnx

from .. import _graph as G
from ._folding import MAX_ELEMENTS
from ._importer import Importer, Input, inputs_of, op_name
from ._node import Value
from ._reading import DAMAGE, read_tensor
from ._runtime import Session

#: Each convolution, and which of its inputs is the filter.
CONVOLUTIONS = {
    **dict.fromkeys(("Conv", "ConvInteger", "ConvTranspose"), 1),
    **dict.fromkeys(("QLinearConv", "com.microsoft.QLinearConv"), 3),
}
_CONTROL_FLOW = ("If", "Loop", "Scan")


def list_reads(node: onnx.NodeProto) -> Iterator[str]:
    """The node's inputs, and what its subgraphs take from outside."""
    yield from filter(None, node.input)
    for graph in (g for a in node.attribute for g in (a.g, *a.graphs)):
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        reads = [name for inner in graph.node for name in list_reads(inner)]
        yield from (name for name in [*reads, *(v.name for v in graph.output)] if name not in own)


def _describe(value: Value) -> onnx.TypeProto:
    if isinstance(value, G.Tensor):
        dtype = G.numpy_dtype(value.dtype)
    else:
        is_extents = value.dtype == object and not any(isinstance(e, str) for e in value.flat)
        dtype = np.dtype(np.int64) if is_extents else value.dtype
    shape = [None if isinstance(e, G.Dim) else e for e in value.shape]
    return onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(dtype), shape)


class Survey:
    """Imports the model, with a new input in place of each result of a node that it cannot."""

    def __init__(self, model: onnx.ModelProto, shapes: Mapping[str, Sequence[int]]) -> None:
        self._model, self._importer = model, Importer(model)
        self._values = self._importer.values
        self.types: dict[str, onnx.TypeProto] = {}
        #: Why each node that stays with ONNX Runtime does, by its position.
        self.obstacles: dict[int, str] = {}
        for sparse in model.graph.sparse_initializer:
            code = sparse.values.data_type
            self._add_unknown(sparse.values.name, onnx.helper.make_tensor_type_proto(code, None))
        declared = {value.name: value.type for value in model.graph.input}
        for given in inputs_of(model):
            fixed = shapes.get(given.name)
            type_ = declared[given.name]
            self._add_unknown(
                given.name,
                onnx.helper.make_tensor_type_proto(given.code, fixed) if fixed else type_,
            )
        for tensor in model.graph.initializer:
            self._add(tensor.name, read_tensor(tensor))
        for position, node in enumerate(model.graph.node):
            if obstacle := self._visit(node):
                self.obstacles[position] = obstacle
                for name, type_ in self._infer(node).items():
                    self._add_unknown(name, type_)

    def _add(self, name: str, value: Value) -> None:
        self._values[name], self.types[name] = value, _describe(value)

    def _add_unknown(self, name: str, type_: onnx.TypeProto) -> None:
        self.types[name] = type_
        self._importer.add_input(Input.of(name, type_))

    def _visit(self, node: onnx.NodeProto) -> str:
        """Imports the node, or says why not."""
        op, importer = op_name(node), self._importer
        if op in CONVOLUTIONS and len(node.input) > CONVOLUTIONS[op]:
            self._learn_rank(node.input[0], node.input[CONVOLUTIONS[op]])
        inputs = [importer.look_up(name) for name in list_reads(node)]
        if op == "If" or not importer.is_known(node):
            return "it is control flow" if op in _CONTROL_FLOW else "it is not supported"
        if any(value is None for value in inputs):
            return "the rank or the type of an input is not supported"
        shapes = [value.shape for value in inputs if value is not None]
        if op == "MatMul" and any(isinstance(e, G.Dim) for e in shapes[-1][:-2]):
            return "it multiplies a dynamic batch of matrices"
        importer.unsupported.clear()
        importer.small_inputs.clear()
        try:
            results = importer.visit(node)
        except ValueError as error:
            return str(error)
        if len(results) < len([*filter(None, node.output)]):
            feature = next(iter(importer.unsupported), "")
            return f"{feature} is not supported" if feature else "it needs static shapes"
        for name, value in zip(node.output, results, strict=False):
            assert value is not None
            self._add(name, value)
        return ""

    def _learn_rank(self, name: str, filter_name: str) -> None:
        """A convolution's input has the rank of its filter."""
        taps, code = self._values.get(filter_name), self.types[name].tensor_type.elem_type
        if self._values[name] is None and taps is not None:
            shape = [None] * len(taps.shape)
            self._add_unknown(name, onnx.helper.make_tensor_type_proto(code, shape))

    def _infer(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        """The types of a node's results. Only ONNX Runtime knows those of its own ops."""
        reads, found = list(list_reads(node)), {}
        constants = {
            name: onnx.numpy_helper.from_array(value)
            for name in reads
            if isinstance(value := self._values[name], np.ndarray)
            and value.dtype != object
            and value.size <= MAX_ELEMENTS
        }
        domain = "" if op_name(node) == node.op_type else node.domain
        versions = {opset.domain: opset.version for opset in self._model.opset_import}
        with contextlib.suppress(
            onnx.defs.SchemaError, onnx.shape_inference.InferenceError, *DAMAGE
        ):
            found = onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(node.op_type, versions[node.domain], domain),
                node,
                {name: self.types[name] for name in reads},
                constants,
                opset_imports=list(self._model.opset_import),
            )
        return {
            name: found[name] if name in found and found[name].ByteSize() else self._probed[name]
            for name in filter(None, node.output)
        }

    @cached_property
    def _probed(self) -> dict[str, onnx.TypeProto]:
        probe = onnx.ModelProto()
        probe.CopyFrom(self._model)
        del probe.graph.output[:]
        for name in (name for node in probe.graph.node for name in node.output if name):
            probe.graph.output.add(name=name)
        return Session(probe, optimizes=False).find_types()
