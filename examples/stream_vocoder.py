# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Streams a vocoder in HiFi-GAN's style, which was not written for it, and checks the audio.

python examples/stream_vocoder.py [cuda]
"""

import sys

import convnd.torch
import torch
from torch import Tensor, nn


class Residual(nn.Sequential):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__(
            nn.LeakyReLU(0.1),
            nn.Conv1d(channels, channels, 3, dilation=dilation, padding="same"),
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = super().forward(x)
        return x + y


layers: list[nn.Module] = [nn.Conv1d(80, 64, 7, padding=3)]
for channels in 32, 16:
    layers += [nn.LeakyReLU(0.1), nn.ConvTranspose1d(2 * channels, channels, 16, 8, padding=4)]
    layers += [Residual(channels, dilation) for dilation in (1, 3)]
layers += [nn.Conv1d(16, 1, 7, padding=3, padding_mode="reflect"), nn.Tanh()]

device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
torch.backends.cudnn.allow_tf32 = False
vocoder = nn.Sequential(*layers).to(device).eval()
mel = torch.randn(1, 80, 50, device=device)

stream = convnd.torch.stream(vocoder, mel[..., :5])
parts = [stream(chunk) for chunk in mel.split(5, dim=-1)] + [stream.flush()]

with torch.no_grad():
    audio, expected = torch.cat(parts, dim=-1), vocoder(mel)
torch.testing.assert_close(audio, expected, rtol=1e-4, atol=1e-5)
print(f"the audio lags by {stream.delays[0]} samples, or {stream.latency} mel frames")
print(f"its parts have {[part.shape[-1] for part in parts]} samples")
print(f"they differ from the whole run by at most {(audio - expected).abs().max():.1e}")
