# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s %root %libdir %cc %openmp 32
# RUN: %if large %{ %python %s %root %libdir %cc %openmp 1280 %}
"""An object carries its dense_resource weights. With 1280 channels they are 531 MB."""

import os
import subprocess
import sys
import time

import numpy as np
from cli import write

root, libdir, cc, openmp, channels = sys.argv[1:]
LAYERS, C = 9, int(channels)
X, W = f"tensor<4x4x{C}xf32>", f"tensor<3x3x{C}x{C}xf32>"


def measure(*command):
    start = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    assert status == 0, command
    print(f"{command[0]}: {time.monotonic() - start:.1f} s, peak {usage.ru_maxrss / 1e6:.2f} GB")


rng = np.random.default_rng(0)
expected = rng.standard_normal((4, 4, C), np.float32)
write("x.raw", expected.tobytes())
with open("unet.mlir", "w") as file:
    print(f"func.func @main(%x0: {X}) -> {X} {{", file=file)
    for i in range(LAYERS):
        print(f"%w{i} = arith.constant dense_resource<w{i}> : {W}", file=file)
        clauses = "layout [0, 1, c] x [0, 1, c, k] -> [0, 1, k] padding [[1, 1], [1, 1]]"
        print(f"%x{i + 1} = convnd.conv %x{i}, %w{i} {clauses} : ({X}, {W}) -> {X}", file=file)
    print(f"return %x{LAYERS} : {X} }}\n{{-# dialect_resources: {{ builtin: {{", file=file)
    for i in range(LAYERS):
        w = (rng.random((3, 3, C, C), np.float32) - 0.5) * (2 / C) ** 0.5
        print("," * (i > 0), f'w{i}: "0x40000000{w.tobytes().hex()}"', file=file)
        x = np.pad(expected, [(1, 1), (1, 1), (0, 0)])
        expected = sum(x[r : r + 4, s : s + 4] @ w[r, s] for r, s in np.ndindex(3, 3))
    print("} } #-}", file=file)

measure("convnd-runner", "unet.mlir", "--emit=object", "-o", "unet.o")
assert os.path.getsize("unet.o") < LAYERS * w.nbytes + 2e6 and os.path.getsize("unet.o.json") < 1e5
flags = ["-I.", f"-I{root}/include", f"-L{libdir}", f"-Wl,-rpath,{libdir}"]
measure(cc, f"{root}/examples/aot/main.c", "unet.o", *flags, "-lconvnd-runtime", openmp, "-lm")
measure("./a.out", "x.raw", "y.raw")
actual = np.fromfile("y.raw", np.float32).reshape(expected.shape)
np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())
