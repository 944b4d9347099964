# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Walks a model's graph."""

import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from .. import _graph as G
from . import _einsum, _qoperators, _reductions, _resize, _shapes  # noqa: F401
from ._folding import MAX_ELEMENTS, fold
from ._node import HANDLERS, Array, Node, NotKnown, Unsupported, Value, element_type, to_tensor
from ._reading import DAMAGE, plain, read_tensor, shorten

_DOMAINS = ("", "ai.onnx")


class UnsupportedError(ValueError):
    """A model uses what ConvNd cannot compile. `features` names each such thing."""

    def __init__(self, uses: Counter[str]) -> None:
        self.features = tuple(sorted(uses))
        lines = (
            f"\n  {shorten(name)}{f' ({uses[name]} times)' * (uses[name] > 1)}"
            for name in self.features
        )
        super().__init__(f"the model uses what is not supported:{''.join(lines)}")


class NeedsInputs(ValueError):
    """The sizes in a model follow from the elements of inputs or, if `names` is empty, shapes."""

    def __init__(self, node: str, names: frozenset[str]) -> None:
        what = (
            f"the elements of {', '.join(map(repr, sorted(names)))}" if names else "static shapes"
        )
        super().__init__(f"{shorten(node)} needs {shorten(what)}")
        self.names = names


@dataclass(frozen=True)
class Input:
    """A `shape` of None has no known rank, and an extent of None is dynamic."""

    name: str
    code: int
    shape: tuple[int | None, ...] | None

    @staticmethod
    def of(name: str, type_: onnx.TypeProto) -> "Input":
        """What is no tensor has the code 0."""
        tensor = type_.tensor_type
        dims = (d.dim_value if d.HasField("dim_value") else -1 for d in tensor.shape.dim)
        shape = tuple(None if e < 0 else e for e in dims) if tensor.HasField("shape") else None
        return Input(name, tensor.elem_type, shape)

    @property
    def is_numeric(self) -> bool:
        return self.code not in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING)

    def check(self, shape: Sequence[int]) -> None:
        declared = self.shape if self.shape is not None else [None] * len(shape)
        fits = all(a in (None, b) and b >= 0 for a, b in zip(declared, shape, strict=False))
        if len(declared) != len(shape) or not fits:
            wanted = ", ".join("?" if e is None else str(e) for e in declared)
            raise ValueError(
                shorten(f"input {self.name!r} must have shape [{wanted}], not {list(shape)}")
            )

    def with_shape(self, shape: Sequence[int | None]) -> "Input":
        """An extent of None stays as it is declared."""
        declared = self.shape if self.shape and len(self.shape) == len(shape) else shape
        extents = [
            a if b is None else operator.index(b) for a, b in zip(declared, shape, strict=True)
        ]
        self.check([extent or 0 for extent in extents])
        return Input(self.name, self.code, tuple(extents))


def inputs_of(model: onnx.ModelProto) -> list[Input]:
    """Inputs with an initializer count as weights."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [Input.of(v.name, v.type) for v in model.graph.input if v.name not in weights]


def _all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g)


def op_name(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"


class Importer:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = G.Graph()
        self.opset = next((o.version for o in model.opset_import if o.domain in _DOMAINS), 1)
        self.context = onnx.checker.C.CheckerContext()
        self.context.ir_version, self.context.opset_imports = onnx.IR_VERSION, {"": self.opset}
        #: None stands for what could not be imported, so that the walk can go on.
        self.values: dict[str, Value | None] = {}
        #: The inputs whose elements each value depends on.
        self.sources: dict[str, frozenset[str]] = {}
        self.small_inputs: set[str] = set()
        self.dynamic = False
        self.needs: NeedsInputs | None = None
        self.unsupported = Counter(
            plain(op_name(node)) for node in _all_nodes(model.graph) if not self.is_known(node)
        )

    @staticmethod
    def is_known(node: onnx.NodeProto) -> bool:
        return op_name(node) in HANDLERS or op_name(node) == "If"

    def add_input(self, given: Input) -> None:
        shape = given.shape
        self.values[given.name], self.graph.location = None, shorten(str(given.name))
        self.sources[given.name] = frozenset([given.name])
        try:
            dtype = element_type(given.code)
        except Unsupported as error:
            self.unsupported[f"an input with {error}" if given.code else "a non-tensor input"] += 1
            return
        if shape is None:
            self.needs = NeedsInputs(f"input {given.name!r}, whose rank is unknown,", frozenset())
            return
        self.values[given.name] = self.graph.input(shape, dtype)
        self.dynamic |= None in shape
        if len(shape) < 2 and all((extent or 0) <= MAX_ELEMENTS for extent in shape):
            self.small_inputs.add(given.name)

    def look_up(self, name: str) -> Value | None:
        if name not in self.values:
            raise ValueError(f"{plain(repr(name))} is used, but nothing before that defines it")
        return self.values[name]

    def walk(self, graph: onnx.GraphProto) -> list[Value | None]:
        for tensor in graph.initializer:
            self.values[tensor.name] = read_tensor(tensor)
        for sparse in graph.sparse_initializer:
            self.values[sparse.values.name] = None
            self.unsupported["a sparse initializer"] += 1
        for proto in graph.node:
            results = self.visit(proto)
            reads = () if proto.op_type in ("Shape", "Size") else proto.input
            if proto.op_type == "If":
                reads = [*reads, *(v.name for a in proto.attribute for v in a.g.output)]
            sources = frozenset[str]().union(*(self.sources.get(name, ()) for name in reads))
            for i, name in enumerate(proto.output):
                self.values[name] = results[i] if i < len(results) else None
                self.sources[name] = sources
        return [self.look_up(value.name) for value in graph.output]

    def visit(self, proto: onnx.NodeProto) -> Sequence[Value | None]:
        inputs = [self.look_up(name) if name else None for name in proto.input]
        if not self.is_known(proto) or sum(x is not None for x in inputs) < sum(
            map(bool, proto.input)
        ):
            return []
        self.graph.location = shorten(str(proto.name or next(iter(proto.output), "")))
        title = f"{proto.op_type} {self.graph.location!r}"
        try:
            node = Node(proto, self.opset, self.graph, inputs)
            if proto.op_type == "If":
                branch = "then_branch" if node.numbers("", 0)[0] else "else_branch"
                return self.walk(node.attribute(branch))
            # The checker refuses deprecated ops, which models still hold.
            if not proto.domain and proto.op_type not in ("GroupNormalization", "Upsample"):
                onnx.checker.check_node(proto, self.context)
            results = fold(node) or HANDLERS[op_name(proto)](node)
            return results if isinstance(results, Sequence) else [results]
        except Unsupported as error:
            self.unsupported[f"{proto.op_type} with {error}"] += 1
        except NotKnown as error:
            names = self.sources.get(error.name, frozenset())
            if names <= self.small_inputs and (names or self.dynamic):
                self.needs = self.needs or NeedsInputs(title, names)
            else:
                self.unsupported[f"{proto.op_type} with a size or choice that depends on data"] += 1
        except DAMAGE as error:
            reason = f"{error} is not allowed" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{title}: {plain(reason.partition(chr(10))[0])}") from error
        return []


def translate(
    model: onnx.ModelProto,
    shapes: Mapping[str, Sequence[int | None]],
    pinned: Mapping[str, Array],
    embed_weights: bool = False,
) -> G.Module:
    """`@main` takes the model's inputs, except those whose elements are `pinned`."""
    importer, inputs = Importer(model), inputs_of(model)
    for name in shapes.keys() - {given.name for given in inputs}:
        known = plain(str([given.name for given in inputs]))
        raise ValueError(f"no input is named {name!r}; there are {known}")
    for given in inputs:
        if given.name in shapes:
            given = given.with_shape(shapes[given.name])
        if given.name in pinned:
            importer.values[given.name] = np.asarray(pinned[given.name])
        else:
            importer.add_input(given)
    results = []
    for value in importer.walk(model.graph):
        try:
            results += [] if value is None else [to_tensor(importer.graph, value)]
        except Unsupported as error:
            importer.unsupported[f"an output with {error}"] += 1
    if importer.unsupported:
        raise UnsupportedError(importer.unsupported)
    if importer.needs:
        raise importer.needs
    if len(results) < len(model.graph.output):
        raise ValueError("a node does not define one of its outputs")
    return importer.graph.finish(results, embed_weights=embed_weights)
