# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A whole training step as WGSL, within WebGPU's limits, against PyTorch."""

# PyTorch is the reference, and wgpu runs the shaders on Vulkan.
# REQUIRES: torch, vulkan, wgpu
# RUN: %python %s %t

import copy
import subprocess
import sys
from pathlib import Path

import convnd
import numpy as np
import torch
import webgpu
from torch import nn
from torch.nn.functional import cross_entropy

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(2, 8, 3, padding=1, bias=False),
    nn.InstanceNorm2d(8, affine=True),
    nn.LeakyReLU(),
    nn.MaxPool2d(3, 2),
    nn.Conv2d(8, 3, 1),
)
twin = copy.deepcopy(model)
# WGSL has no 64-bit integers, so the labels are probabilities.
x, y = torch.randn(2, 2, 16, 16), torch.rand(2, 3, 7, 7).softmax(1)

source, shaders = Path(sys.argv[1] + ".mlir"), sys.argv[1] + ".wgsl"
step = convnd.training.Step(model, convnd.optim.Adam(model.parameters()), cross_entropy)
source.write_text(step.source(x, y))
subprocess.run(
    ["convnd-runner", source, "--entry=main_step", "--emit=wgsl", "-o", shaders], check=True
)

parameters = [parameter.detach().numpy() for parameter in model.parameters()]
state = [0 * parameter for parameter in parameters for _ in range(2)]
program = webgpu.Program(
    shaders + ".json", [x.numpy(), y.numpy(), *parameters, *state, np.zeros(6)]
)
peer = torch.optim.Adam(twin.parameters(), 0.01, eps=1e-3)
for count in range(1, 6):
    program.set_input(-1, np.float32([count, 0.01, 0, 0.9, 0.999, 1e-3]))
    program.run()
    peer.zero_grad()
    (loss := cross_entropy(twin(x), y)).backward()
    peer.step()
    np.testing.assert_allclose(program.get_result(0), loss.item(), 1e-5)
for i, expected in enumerate(twin.parameters(), 1):
    np.testing.assert_allclose(program.get_result(i), expected.detach(), atol=1e-5)
