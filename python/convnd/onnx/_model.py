# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A compiled model, and the variants of it that particular inputs need."""

import contextlib
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx

from .. import Explanation, Function, _archive, _files, explain
from .. import _graph as G
from .._fork import Lock
from . import _stored
from ._builder import Builder, name_region
from ._importer import NeedsInputs, UnsupportedError, inputs_of, op_name, translate
from ._node import element_type
from ._reading import Source, read
from ._runtime import NoFallback
from ._stages import Stage, Stages, from_numpy, to_numpy
from ._survey import CONVOLUTIONS

Shapes = Mapping[str, Sequence[int]]
_Shape = tuple[int | None, ...]

# Each variant holds its own packed weights.
_MAX_VARIANTS = 8
# What a function raises for arguments that do not fit it.
_REFUSALS = (RuntimeError, TypeError, ValueError)


class Port(NamedTuple):
    """An input or an output, as ONNX Runtime describes it."""

    name: str
    type: str
    shape: list[int | str | None]

    @staticmethod
    def of(value: onnx.ValueInfoProto) -> "Port":
        tensor = value.type.tensor_type
        element = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        dims = (
            d.dim_value if d.HasField("dim_value") else d.dim_param or None
            for d in tensor.shape.dim
        )
        kind = f"tensor({element})" if tensor.elem_type else str(value.type.WhichOneof("value"))
        return Port(value.name, kind, list(dims))


class Model:
    """Takes the inputs in order or by name. Gives the output, or a tuple if there are several."""

    def __init__(
        self,
        proto: onnx.ModelProto,
        shapes: Shapes,
        build: Builder,
        fallback: bool = False,
    ):
        self._proto, self._shapes, self._build, self._fallback = proto, shapes, build, fallback
        self._inputs = [
            given.with_shape(shapes[given.name]) if given.name in shapes else given
            for given in inputs_of(proto)
        ]
        self.input_names = tuple(given.name for given in self._inputs)
        self.output_names = tuple(value.name for value in proto.graph.output)
        self._pinned: frozenset[str] = frozenset()
        self._variants: dict[Hashable, Function] = {}
        self._lock = Lock()
        self._stages: Stages | None = None
        #: Serves every call that it can. None if sizes depend on the inputs in other ways, or if
        #: the model runs in stages.
        self.function: Function | None = None
        try:
            self.function = self._compile(shapes, {})
        except NeedsInputs as needs:
            self._pinned = needs.names
            # Regions serve every value of those inputs. On a GPU, stages would cost copies.
            has_layers = any(op_name(node) in CONVOLUTIONS for node in proto.graph.node)
            if needs.names and has_layers and fallback and build.target == "cpu":
                with contextlib.suppress(NoFallback):
                    self._stages = self._cut()
        except UnsupportedError as error:
            self._split(error)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """What ConvNd and ONNX Runtime run in turn. Empty if ConvNd runs the whole model."""
        return self._stages.stages if self._stages else ()

    def get_inputs(self) -> list[Port]:
        return [Port.of(v) for v in self._proto.graph.input if v.name in self.input_names]

    def get_outputs(self) -> list[Port]:
        return [Port.of(value) for value in self._proto.graph.output]

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[Any]:
        """As `InferenceSession.run`: gives the named outputs, or all of them."""
        for name in set(output_names or ()) - set(self.output_names):
            raise ValueError(f"no output is named {name!r}; there are {list(self.output_names)}")
        feeds = zip(self._inputs, self._order((), input_feed), strict=True)
        arrays = [x if hasattr(x, "__dlpack__") else to_numpy(given, x) for given, x in feeds]
        results = self._run_in_order(*arrays)
        named = dict(zip(self.output_names, results, strict=True))
        return [named[name] for name in output_names or self.output_names]

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        results = self._run_in_order(*self._order(arrays, named))
        return results[0] if len(results) == 1 else tuple(results)

    def explain(self, /, *arrays: Any, **named: Any) -> Explanation:
        return explain(self, *arrays, **named)

    def save(self, path: _files.FilePath) -> None:
        """Writes the model, and all that has been compiled, to a file for `convnd.load`."""
        _archive.save(path, "onnx", partial(_stored.describe, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _stored.restore, _archive.copy(partial(_stored.describe, self, is_copy=True))

    def _order(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        if not named and len(arrays) == len(self._inputs):
            return arrays
        missing = self.input_names[len(arrays) :]
        if len(arrays) > len(self._inputs) or named.keys() != set(missing):
            raise TypeError(
                f"the model takes {list(self.input_names)}, but was given "
                f"{len(arrays)} in order and {list(named)} by name"
            )
        return [*arrays, *(named[name] for name in missing)]

    def _run_in_order(self, *arrays: Any) -> Sequence[Any]:
        if not self._stages:
            try:
                results = self._run_compiled(arrays)
                return results if isinstance(results, tuple) else (results,)
            except UnsupportedError as error:
                # The nodes after one that needs a call's sizes are first seen now.
                self._split(error)
        assert self._stages
        feeds = [to_numpy(*pair) for pair in zip(self._inputs, arrays, strict=True)]
        self._check(feeds)
        outputs = self._stages(dict(zip(self.input_names, feeds, strict=True)))
        return [from_numpy(output, arrays) for output in outputs]

    def _cut(self) -> Stages:
        return Stages(self._proto, self._shapes, partial(Model, shapes={}, build=self._build))

    def _split(self, error: UnsupportedError) -> None:
        if not self._fallback:
            raise error
        try:
            self._stages = self._cut()
        except NoFallback as reason:
            error.add_note(str(reason))
            raise error from None

    def _run_compiled(self, arrays: Sequence[Any]) -> Any:
        if self.function:
            try:
                return self.function(*arrays)
            except _REFUSALS:
                self._check(arrays)
                if all(None not in (given.shape or ()) for given in self._inputs):
                    raise
            # A dynamic extent of 1 may be broadcast. The others need not be known for that.
            ones = [tuple(1 if e == 1 else None for e in np.shape(array)) for array in arrays]
            if any(1 in shape for shape in ones):
                with contextlib.suppress(*_REFUSALS):
                    return self._run_variant(arrays, ones)
        # Known shapes also give a better message.
        self._check(arrays)
        return self._run_variant(arrays, [tuple(np.shape(array)) for array in arrays])

    def _check(self, arrays: Sequence[Any]) -> None:
        for given, array in zip(self._inputs, arrays, strict=True):
            if not given.is_numeric:
                continue
            given.check(np.shape(array))
            wanted = onnx.helper.tensor_dtype_to_np_dtype(given.code).name
            if str(getattr(array, "dtype", wanted)).removeprefix("torch.") != wanted:
                raise TypeError(
                    f"input {given.name!r} must be {wanted}, not {array.dtype}"
                ) from None

    def _run_variant(self, arrays: Sequence[Any], shapes: Sequence[_Shape]) -> Any:
        with self._lock:
            function, pinned = self._find_variant(arrays, shapes), self._pinned
        given = zip(self.input_names, arrays, strict=True)
        return function(*(array for name, array in given if name not in pinned))

    def _find_variant(self, arrays: Sequence[Any], shapes: Sequence[_Shape]) -> Function:
        named, pinned = {}, {}
        for given, array, shape in zip(self._inputs, arrays, shapes, strict=True):
            named[given.name] = given.with_shape(shape).shape or ()
            if given.name in self._pinned:
                elements = array.tolist() if hasattr(array, "tolist") else array
                dtype = G.numpy_dtype(element_type(given.code))
                pinned[given.name] = np.array(elements, dtype)
        key = *shapes, *((name, array.tobytes()) for name, array in pinned.items())
        try:
            function = self._variants.pop(key, None) or self._compile(named, pinned)
        except NeedsInputs as needs:
            if needs.names <= self._pinned:
                raise
            self._pinned |= needs.names
            return self._find_variant(arrays, shapes)
        self._variants[key] = function
        if len(self._variants) > _MAX_VARIANTS:
            del self._variants[next(iter(self._variants))]
        return function

    def _compile(
        self, shapes: Mapping[str, Sequence[int | None]], pinned: Mapping[str, Any]
    ) -> Function:
        module = translate(self._proto, shapes, pinned)
        weights = enumerate(module.weights, len(self._inputs) - len(pinned))
        return self._build(module.text, dict(weights), name_region(self._proto))


def load(
    source: Source,
    *,
    target: str = "cpu",
    chip: str | None = None,
    shapes: Shapes | None = None,
    fast_math: bool = False,
    fallback: bool = True,
) -> Model:
    """Compiles a model. `shapes` fixes dynamic extents of the named inputs, which is faster.

    ONNX Runtime runs what ConvNd cannot. Without `fallback`, that raises `UnsupportedError`.
    """
    return Model(read(source), shapes or {}, Builder(target, chip, fast_math), fallback)


def to_mlir(source: Source, *, shapes: Shapes | None = None) -> str:
    """The model as a module that holds its weights, and whose `@main` takes its inputs."""
    return translate(read(source), shapes or {}, {}, embed_weights=True).text
