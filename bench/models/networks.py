# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The models, with random weights under which every layer counts."""

from collections.abc import Callable
from dataclasses import dataclass

import timm
import torch
from torch import nn

from .unet import UNet3d


@dataclass(frozen=True)
class Network:
    make: Callable[[], nn.Module]
    cpu_shape: tuple[int, ...]
    gpu_shape: tuple[int, ...]

    def build(self) -> nn.Module:
        """Libraries start residual branches at or near 0, which would hide their errors."""
        torch.manual_seed(0)
        model = self.make()
        for name, parameter in model.named_parameters():
            if parameter.ndim == 1:
                parameter.data.uniform_(*((-0.1, 0.1) if name.endswith("bias") else (0.25, 0.75)))
        norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = 1.0
        if norms:
            model.train()(torch.randn(2, *self.cpu_shape[1:]))
        return model.eval()


_IMAGES = (1, 3, 224, 224), (32, 3, 224, 224)
NETWORKS = {
    "resnet50": Network(lambda: timm.create_model("resnet50"), *_IMAGES),
    "convnext_tiny": Network(lambda: timm.create_model("convnext_tiny"), *_IMAGES),
    "unet3d": Network(UNet3d, (1, 4, 32, 32, 32), (2, 4, 96, 96, 96)),
}
