# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Decodes a video in a third of the memory, and checks that the tiles leave no seams.

python examples/decode_video.py [cuda]
"""

import sys

import convnd.torch
import torch
from torch import nn


def causal(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.ConstantPad3d((1, 1, 1, 1, 2, 0), 0.0), nn.Conv3d(inputs, outputs, 3)]


# The norm needs the whole video, which is what makes blended tiles differ.
decoder = nn.Sequential(
    *causal(4, 16),
    nn.Upsample(scale_factor=2),
    *causal(16, 16),
    nn.GroupNorm(4, 16),
    nn.SiLU(),
    nn.Upsample(scale_factor=(1, 2, 2)),
    *causal(16, 16),
    nn.SiLU(),
    *causal(16, 3),
)
device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
torch.backends.cudnn.allow_tf32 = False
decoder.to(device).eval()
latents = torch.randn(1, 4, 4, 24, 40, device=device)

whole = convnd.torch.compile(decoder, latents, freeze=True)
limit = whole.workspace_bytes // 3
tiled = convnd.torch.compile(decoder, latents, freeze=True, memory_limit=limit)

with torch.no_grad():
    video, expected = tiled(latents), decoder(latents)
torch.testing.assert_close(video, expected, rtol=1e-4, atol=1e-4)
print(f"the workspace has {tiled.workspace_bytes:,} bytes, not {whole.workspace_bytes:,}")
print(f"the video differs from PyTorch's by at most {(video - expected).abs().max():.1e}")
