# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A model of two regions, between which PyTorch runs a scan."""

import torch
from torch import nn

torch.backends.cudnn.allow_tf32 = False


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3)
        self.blocks = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.head = nn.Conv2d(8, 4, 1)

    def forward(self, x, scale=1.0):
        y = self.blocks(self.stem(x)).cumsum(3) + torch.tensor([1.0], device=x.device)
        return {"y": self.head(y) * scale, "rest": (y.flatten(1), None)}


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
