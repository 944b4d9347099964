# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""One frame of a causal model, against the same model with hand-written state in PyTorch."""

import copy

import convnd.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..stopwatch import time_in_turns
from .measure import Measure, Settings, capture, check


class _Conv(nn.Conv1d):
    """With a state, it keeps the last inputs."""

    state: Tensor | None = None

    def start(self, batch: int) -> None:
        self.state = self.weight.new_zeros(batch, self.in_channels, self.kernel_size[0] - 1)

    def forward(self, x: Tensor) -> Tensor:
        if self.state is None:
            return super().forward(functional.pad(x, (self.kernel_size[0] - 1, 0)))
        x = torch.cat([self.state, x], -1)
        self.state.copy_(x[..., -self.state.shape[-1] :])
        return super().forward(x)


class _Upsample(nn.ConvTranspose1d):
    """With a state, it keeps the outputs that the next chunk adds to."""

    state: Tensor | None = None

    def start(self, batch: int) -> None:
        self.state = self.weight.new_zeros(batch, self.out_channels, self.stride[0])

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        y, overlap = super().forward(x), self.stride[0]
        if self.state is not None:
            y[..., :overlap] += self.state
            if self.bias is None:
                self.state.copy_(y[..., -overlap:])
            else:
                torch.sub(y[..., -overlap:], self.bias[:, None], out=self.state)
        return y[..., :-overlap]


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = super().forward(x)  # type: ignore[no-untyped-call]
        return x + y


def _mimi() -> nn.Module:
    """The convolutions of Mimi's decoder. A latent of 512 channels gives 80 ms at 24 kHz."""
    layers: list[nn.Module] = [_Upsample(512, 512, 4, 2, groups=512, bias=False)]
    layers += [_Conv(512, 1024, 7)]
    for c, ratio in (512, 8), (256, 6), (128, 5), (64, 4):
        layers += [nn.ELU(), _Upsample(2 * c, c, 2 * ratio, ratio)]
        layers += [_Residual(nn.ELU(), _Conv(c, c // 2, 3), nn.ELU(), nn.Conv1d(c // 2, c, 1))]
    return nn.Sequential(*layers, nn.ELU(), _Conv(64, 1, 3))


def _mamba() -> nn.Module:
    """The convolution of a layer of Mamba 2.8B."""
    return nn.Sequential(_Conv(5120, 5120, 4, groups=5120), nn.SiLU())


MODELS = {"mimi": (_mimi, 512), "mamba": (_mamba, 5120)}


def prepare(settings: Settings, name: str, batch: int) -> Measure:
    make, channels = MODELS[name]
    device = settings.device
    dtype = torch.bfloat16 if device == "cuda" else torch.float32
    wide = make().to(device).eval()
    # Without this, the biases would hide the signal after a few layers.
    for parameter in wide.parameters():
        parameter.mul_(2 if parameter.ndim > 1 else 0.1)
    model = copy.deepcopy(wide).to(dtype)
    signal = torch.randn(batch, channels, 12, device=device).to(dtype)
    frames = [frame.contiguous() for frame in signal.split(1, -1)]
    stream, peer = convnd.torch.stream(model, frames[0]), copy.deepcopy(model)
    for layer in peer.modules():
        if isinstance(layer, _Conv | _Upsample):
            layer.start(batch)

    def measure() -> str:
        exact, eager = wide(signal.float()), model(signal)
        check(torch.cat([*map(peer, frames)], -1), eager, exact)
        error = check(torch.cat([*map(stream, frames)], -1), eager, exact)
        kernels = len(convnd.explain(stream, frames[0]).kernels)
        calls = {
            "ours": capture(lambda: stream(frames[0]), device),
            "peer": capture(lambda: peer(frames[0]), device),
            "plain": lambda: stream(frames[0]),
        }
        us = {k: 1e6 * t for k, t in time_in_turns(calls, device, settings.seconds).items()}
        return (
            f"{name}, batch {batch}: {us['ours']:.1f} us in {kernels} kernel{'s' * (kernels > 1)}, "
            f"{us['ours'] / us['peer']:.2f} of hand-written PyTorch's {us['peer']:.1f} us; "
            f"{us['plain']:.1f} us without a graph; {error}"
        )

    return measure
