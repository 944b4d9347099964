# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A WebGPU host that knows only the launch description.

As a program it stands in for convnd-runner: it emits WGSL, and runs that on --input files.
"""

import argparse
import base64
import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import wgpu
from launch import resolve
from reference import DTYPES

# The specification's defaults. Without them, wgpu would grant all that the adapter has.
LIMITS = {
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroups-per-dimension": 65535,
}


def upload(device, size, data=b""):
    """Unwritten bytes read as NaN."""
    padded = data.ljust(max(16, -(-size // 16) * 16), b"\xff")
    return device.create_buffer_with_data(data=padded, usage="STORAGE|UNIFORM|COPY_SRC|COPY_DST")


def prepare(device, module, step, buffers, number):
    """Gives a function that queues the step."""
    bindings = [
        (buffers[argument["buffer"]], "storage" if argument["written"] else "read-only-storage")
        for argument in step["arguments"]
        if "buffer" in argument
    ]
    if scalars := [number(each["scalar"]) for each in step["arguments"] if "scalar" in each]:
        data = np.array(scalars, "<i8").tobytes()
        bindings.append((upload(device, len(data), data), "uniform"))
    layout = device.create_bind_group_layout(
        entries=[
            {"binding": i, "visibility": "COMPUTE", "buffer": {"type": kind}}
            for i, (_, kind) in enumerate(bindings)
        ]
    )
    group = device.create_bind_group(
        layout=layout,
        entries=[{"binding": i, "resource": {"buffer": b}} for i, (b, _) in enumerate(bindings)],
    )
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": module, "entry_point": step["kernel"]},
    )

    def dispatch():
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, group)
        commands.dispatch_workgroups(*map(number, step["grid"]))
        commands.end()
        device.queue.submit([encoder.finish()])

    return dispatch


@functools.cache
def open_device():
    return wgpu.gpu.request_adapter_sync().request_device_sync(required_limits=LIMITS)


class Program:
    """What the JSON file `description` describes, with buffers that start as `inputs`."""

    def __init__(self, description, inputs):
        self.plan = plan = json.loads(Path(description).read_text())
        self.number = number = resolve(plan, inputs)
        for check in plan["checks"]:
            if not number(check["condition"]):
                raise ValueError(check["message"])
        contents = [base64.b64decode(buffer.get("base64", "")) for buffer in plan["buffers"]]
        for port, array in zip(plan["inputs"], inputs, strict=True):
            if port["buffer"] is not None:
                contents[port["buffer"]] = array.astype(DTYPES[port["type"]]).tobytes()

        device = open_device()
        self.buffers = [
            upload(device, number(buffer["bytes"]), data)
            for buffer, data in zip(plan["buffers"], contents, strict=True)
        ]
        sources = [Path(description).with_name(binary["file"]) for binary in plan["binaries"]]
        modules = [device.create_shader_module(code=path.read_text()) for path in sources]
        self.steps = [
            prepare(device, modules[step["binary"]], step, self.buffers, number)
            for step in sorted(plan["steps"], key=lambda step: not step["setup"])
            if all(map(number, step["grid"]))
        ]

    def set_input(self, position, array):
        buffer = self.buffers[self.plan["inputs"][position]["buffer"]]
        open_device().queue.write_buffer(buffer, 0, array)

    def run(self):
        for dispatch in self.steps:
            dispatch()

    def get_result(self, position):
        port = self.plan["results"][position]
        shape = [self.number(extent) for extent in port["shape"]]
        data = open_device().queue.read_buffer(self.buffers[port["buffer"]])
        return np.frombuffer(data, DTYPES[port["type"]], int(np.prod(shape))).reshape(shape)


def run(description, inputs):
    program = Program(description, inputs)
    program.run()
    return [program.get_result(i) for i in range(len(program.plan["results"]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--output", action="append", default=[])
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/shaders.wgsl"
        if status := subprocess.call(["convnd-runner", *flags, "--emit=wgsl", "-o", path]):
            sys.exit(status)
        results = run(f"{path}.json", [np.load(file) for file in options.input])
    for file, result in zip(options.output, results, strict=True):
        np.save(file, result if result.dtype.isbuiltin == 1 else result.astype(np.float32))


if __name__ == "__main__":
    main()
