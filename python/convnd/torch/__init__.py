# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""ConvNd in PyTorch: differentiable ops, and modules. torch.compile finds the backend by name."""

from ._modules import ConvNd, ConvTransposeNd
from ._ops import conv, conv_transpose

__all__ = ["ConvNd", "ConvTransposeNd", "conv", "conv_transpose"]
