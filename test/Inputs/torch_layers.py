# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The layers of networks.py, in PyTorch."""

import torch
from torch.nn import functional


class TorchLayers:
    relu = staticmethod(functional.relu)
    instance_norm = staticmethod(functional.instance_norm)

    @staticmethod
    def conv(x, w, b=None):
        return getattr(functional, f"conv{x.ndim - 2}d")(x, w, b, padding="same")

    @staticmethod
    def conv_transpose(x, w):
        return functional.conv_transpose3d(x, w, stride=2)

    @staticmethod
    def batch_norm(x, norm):
        ones = torch.ones_like(norm[0])
        return functional.batch_norm(x, 0 * ones, ones - 1e-5, *norm, eps=1e-5)

    @staticmethod
    def max_pool(x):
        return functional.max_pool3d(x, 2)

    @staticmethod
    def upsample(x):
        return functional.interpolate(x, scale_factor=2, mode="trilinear")

    @staticmethod
    def concat(a, b):
        return torch.cat([a, b], 1)
