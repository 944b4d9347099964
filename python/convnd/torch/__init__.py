# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""ConvNd in PyTorch: differentiable ops, modules, and a backend for torch.compile."""

from .._conv import conv, conv_transpose
from . import _autograd  # noqa: F401
from ._backend import backend
from ._modules import ConvNd, ConvTransposeNd

__all__ = ["ConvNd", "ConvTransposeNd", "backend", "conv", "conv_transpose"]
