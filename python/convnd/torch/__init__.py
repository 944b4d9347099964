# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""ConvNd in PyTorch: differentiable ops, modules, and compilers of whole models."""

from .._conv import conv, conv_transpose
from . import _autograd  # noqa: F401
from ._backend import backend
from ._explain import explain
from ._export import export
from ._modules import ConvNd, ConvTransposeNd
from ._stream import stream
from ._whole import compile

__all__ = [
    "ConvNd",
    "ConvTransposeNd",
    "backend",
    "compile",
    "conv",
    "conv_transpose",
    "explain",
    "export",
    "stream",
]
