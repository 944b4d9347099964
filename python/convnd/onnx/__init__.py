# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs ONNX models, or writes them as MLIR. Needs the extra `convnd[onnx]`."""

try:
    import onnx as _onnx  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("convnd.onnx needs ONNX: pip install 'convnd[onnx]'") from error

from ._importer import UnsupportedError
from ._model import Model, load, to_mlir

__all__ = ["Model", "UnsupportedError", "load", "to_mlir"]
