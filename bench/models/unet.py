# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A 3-D U-Net that needs only PyTorch."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def _block(before: int, after: int, stride: int) -> nn.Sequential:
    block = nn.Sequential()
    for channels, step in ((before, stride), (after, 1)):
        block.append(nn.Conv3d(channels, after, 3, step, 1))
        block.extend([nn.InstanceNorm3d(after, affine=True), nn.LeakyReLU()])
    return block


class UNet3d(nn.Module):
    """In the manner of nnU-Net: instance norms, strides down, and transposed convolutions up."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.first, self.last = _block(4, widths[0], 1), nn.Conv3d(widths[0], 3, 1)
        self.down = nn.ModuleList(_block(a, b, 2) for a, b in steps)
        self.up = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2) for a, b in steps[::-1])
        self.merge = nn.ModuleList(_block(2 * a, a, 1) for a, _ in steps[::-1])

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.first(x)]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = skips.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([up(x), skips.pop()], 1))
        result: Tensor = self.last(x)
        return result
