# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""ONNX Runtime, as the runner of what ConvNd does not compile."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from ._node import Array
from ._reading import plain, read_tensor

# A larger weight is handed over as an array, since a serialized model holds at most 2 GiB.
_MAX_SERIALIZED_ELEMENTS = 1 << 20


class NoFallback(Exception):
    """ONNX Runtime is missing, or refuses the model too."""


def _count_threads() -> int:
    """As many as ConvNd's kernels use."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return int(given) if given.isdecimal() else len(os.sched_getaffinity(0))


def _set_weights_aside(model: onnx.ModelProto) -> dict[str, Array]:
    weights = {}
    for tensor in model.graph.initializer:
        is_plain = tensor.data_type in (tensor.FLOAT, tensor.FLOAT16, tensor.INT8, tensor.UINT8)
        if is_plain and np.prod(tensor.dims) > _MAX_SERIALIZED_ELEMENTS:
            weights[tensor.name] = read_tensor(tensor)
            stub = onnx.TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims)
            stub.data_location = stub.EXTERNAL
            stub.external_data.add(key="location", value="memory")
            tensor.CopyFrom(stub)
    return weights


class Session:
    """Takes over `model`. A call takes the inputs in order, and gives a list."""

    def __init__(self, model: onnx.ModelProto, optimizes: bool = True) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError:
            raise NoFallback("ONNX Runtime would run these: pip install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = _count_threads()
        # Its idle threads would take the cores from the region that follows.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without this, its sums of 8-bit products saturate on processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        if not optimizes:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        weights = _set_weights_aside(model)
        values = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values())]
        options.add_external_initializers(list(weights), values)
        self._names = [value.name for value in model.graph.input]
        try:
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Its errors have no common base.
            raise NoFallback(f"ONNX Runtime refuses it too: {plain(str(error))}") from None

    def __call__(self, *values: Any) -> Sequence[Any]:
        results: list[Any] = self._session.run(None, dict(zip(self._names, values, strict=True)))
        return results

    def find_types(self) -> dict[str, onnx.TypeProto]:
        """Those of the outputs. It gives a scalar and an unknown rank alike, so neither has one."""
        return {
            output.name: _parse_type(output.type, output.shape or None)
            for output in self._session.get_outputs()
        }


def _parse_type(text: str, shape: Sequence[int | str | None] | None = None) -> onnx.TypeProto:
    """Reads a type such as `seq(tensor(float))`."""
    kind, inner = re.split(r"\(", text[:-1], maxsplit=1)
    if kind == "seq":
        return onnx.helper.make_sequence_type_proto(_parse_type(inner))
    if kind == "optional":
        return onnx.helper.make_optional_type_proto(_parse_type(inner))
    element, _, values = inner.partition(",")
    code = onnx.TensorProto.DataType.Value(element.upper())
    if kind == "map":
        return onnx.helper.make_map_type_proto(code, _parse_type(values))
    return onnx.helper.make_tensor_type_proto(code, shape)
