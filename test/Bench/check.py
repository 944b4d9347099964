# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The model benchmark's check notices one wrong gradient among many, in bf16."""

# REQUIRES: torch
# RUN: cd %root && %python %s

import copy
import sys
from unittest import TestCase

import torch
from torch import nn

sys.path.insert(0, ".")

from bench.models import check  # noqa: E402

torch.manual_seed(0)
blocks = [[nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()] for _ in range(30)]
model = nn.Sequential(*(layer for block in blocks for layer in block))
x, start = torch.randn(4, 16, 12, 12), copy.deepcopy(model)

# As it is drawn, the network amplifies rounding until any gradient would pass.
with TestCase().assertRaisesRegex(ArithmeticError, "zeros would pass"):
    check.Reference(model, x, torch.float32, autocasts=True)

with check.well_conditioned(model):
    reference = check.Reference(model, x, torch.float32, autocasts=True)
    assert not reference.find_faults(check.evaluate(model, model, x, autocasts=True))
    for wrong in torch.zeros_like, torch.neg, lambda gradient: gradient * torch.nan:
        with model[45].weight.register_hook(wrong):
            faults = reference.find_faults(check.evaluate(model, model, x, autocasts=True))
        assert list(faults) == ["the gradient of 45.weight"], faults

torch.testing.assert_close([*model.parameters()], [*start.parameters()], rtol=0, atol=0)
