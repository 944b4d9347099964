# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The models, built from their public configurations, with random weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .unet import UNet3d


@dataclass(frozen=True)
class Network:
    make: Callable[[], Any]
    cpu_shape: tuple[int, ...]
    gpu_shape: tuple[int, ...]
    #: At inference on a GPU.
    dtype: torch.dtype = torch.float16
    is_trained: bool = False
    #: No cost model has been fitted to it, nor any kernel profiled on it.
    is_held_out: bool = False

    def build(self) -> nn.Module:
        """Libraries start residual branches at or near 0, which would hide their errors."""
        torch.manual_seed(0)
        model: nn.Module = self.make()
        for name, parameter in model.named_parameters():
            if parameter.ndim == 1:
                parameter.data.uniform_(*((-0.1, 0.1) if name.endswith("bias") else (0.3, 0.8)))
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d) and module.running_var is not None:
                module.running_var.uniform_(0.8, 1.2)
            # Routes draw different masks.
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        return model.eval()


class _Call(nn.Module):
    """Gives a model one tensor in and one tensor out."""

    def __init__(self, model: nn.Module, call: Callable[[Any, Tensor], Tensor]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, x: Tensor) -> Tensor:
        return self.call(self.model, x)


def _timm(name: str) -> Any:
    import timm

    return timm.create_model(name)


def _deeplab() -> Any:
    from torchvision.models.segmentation import deeplabv3_resnet50

    return _Call(deeplabv3_resnet50(weights_backbone=None), lambda model, x: model(x)["out"])


def _r2plus1d() -> Any:
    from torchvision.models.video import r2plus1d_18

    return r2plus1d_18()


def _sd_vae() -> Any:
    from diffusers import AutoencoderKL

    return AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=[128, 256, 512, 512],
        layers_per_block=2,
    ).decoder


def _flux2_vae() -> Any:
    from diffusers import AutoencoderKLFlux2

    return AutoencoderKLFlux2().decoder


def _wan_vae() -> Any:
    from diffusers import AutoencoderKLWan

    return _Call(AutoencoderKLWan(), lambda model, z: model.decode(z, return_dict=False)[0])


def _hifigan() -> Any:
    from transformers import SpeechT5HifiGan, SpeechT5HifiGanConfig

    return SpeechT5HifiGan(SpeechT5HifiGanConfig(initializer_range=0.03))


def _dac() -> Any:
    from transformers import DacConfig, DacModel

    return DacModel(DacConfig()).decoder


def _nnunet() -> Any:
    # MONAI 1.6 uses a decorator that PyTorch 2.16 has dropped.
    vars(torch.jit).setdefault("interface", lambda cls: cls)
    from monai.networks.nets import DynUNet

    return DynUNet(3, 4, 3, [3] * 6, [1, 2, 2, 2, 2, 2], [2] * 5)


_IMAGES = (1, 3, 224, 224), (64, 3, 224, 224)
_BF16 = torch.bfloat16
NETWORKS = {
    "resnet50": Network(partial(_timm, "resnet50"), *_IMAGES, is_trained=True),
    "efficientnet_b0": Network(partial(_timm, "efficientnet_b0"), *_IMAGES, is_trained=True),
    "convnext_tiny": Network(partial(_timm, "convnext_tiny"), *_IMAGES, is_trained=True),
    "densenet121": Network(partial(_timm, "densenet121"), *_IMAGES),
    "deeplabv3": Network(_deeplab, (1, 3, 128, 128), (4, 3, 520, 520)),
    "sd_vae": Network(_sd_vae, (1, 4, 16, 16), (2, 4, 64, 64), _BF16, is_trained=True),
    "flux2_vae": Network(_flux2_vae, (1, 32, 16, 16), (1, 32, 128, 128), _BF16),
    "wan_vae": Network(_wan_vae, (1, 16, 3, 4, 6), (1, 16, 3, 30, 52), _BF16),
    "hifigan": Network(_hifigan, (1, 64, 80), (8, 400, 80), is_trained=True),
    "dac": Network(_dac, (1, 1024, 16), (4, 1024, 200), _BF16),
    "nnunet": Network(_nnunet, (1, 4, 32, 32, 64), (2, 4, 128, 128, 128), is_trained=True),
    "unet3d": Network(UNet3d, (1, 4, 32, 32, 32), (2, 4, 96, 96, 96)),
    **{
        name: Network(partial(_timm, name), *_IMAGES, is_trained=True, is_held_out=True)
        for name in ("regnety_032", "cspdarknet53", "inception_v3", "mobilenetv3_large_100")
    },
    "r2plus1d_18": Network(
        _r2plus1d, (1, 3, 8, 56, 56), (8, 3, 16, 112, 112), is_trained=True, is_held_out=True
    ),
}
