# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Tint, which is Chrome's WGSL compiler, accepts the examples and random convolutions."""

# REQUIRES: vulkan, pydawn
# RUN: %python %s %root/examples

import sys
from pathlib import Path

import numpy as np
from cli import call, write
from draws import WEIGHTS, draw
from program import Function
from pydawn import utils, webgpu

adapter = utils.request_adapter_sync(webgpu.WGPUPowerPreference_LowPower)
device = utils.request_device_sync(adapter)


def validate(*flags):
    call(*flags, "--emit=wgsl", "-o", "shaders.wgsl")
    utils.create_shader_module(device, Path("shaders.wgsl").read_text())


# Only Tint's analysis of uniformity finds this one's fault.
try:
    utils.create_shader_module(
        device,
        "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {"
        " if (i == 0) { workgroupBarrier(); } }",
    )
    raise AssertionError("Tint takes a barrier in a branch")
except RuntimeError as error:
    assert "uniform" in str(error), error

for name in ("layer", "bottleneck", "unet3d"):
    validate(f"{sys.argv[1]}/{name}.mlir")
for number in range(12):
    program = draw(f"tint/{number}", [name for name in WEIGHTS if name != "f64"], 3e6)
    if "f64" not in program.conv.types:
        text = Function(program, np.random.default_rng(number)).text
        validate(write("drawn.mlir", text), *program.flags)
