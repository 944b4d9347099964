# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# A C program runs the U-Net from an object file, and loads no LLVM.

# RUN: %python %s %root %libdir %cc %openmp

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from cli import call, conv_chain, save, write

root, libdir, cc, openmp = sys.argv[1:]


def link():
    flags = ["-I.", f"-I{root}/include", f"-L{libdir}", f"-Wl,-rpath,{libdir}", "-Wall", "-Werror"]
    libraries = ["-lconvnd-runtime", openmp, "-lm"]
    subprocess.run([cc, f"{root}/examples/aot/main.c", "unet.o", *flags, *libraries], check=True)
    plan = json.loads(Path("unet.o.json").read_text())
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(port["shape"], np.float32) / 8 for port in plan["inputs"]]
    return inputs, [write(f"{i}.raw", array.tobytes()) for i, array in enumerate(inputs)]


unet = f"{root}/examples/unet3d.mlir"
call(unet, "--emit=object", "-o", "unet.o")
inputs, files = link()
done = subprocess.run(
    ["./a.out", *files, "y.raw"],
    env=os.environ | {"LD_DEBUG": "files"},
    capture_output=True,
    text=True,
    check=True,
)
assert "libconvnd-runtime" in done.stderr
assert "libLLVM" not in done.stderr and "libMLIR" not in done.stderr
call(unet, "--target=interpreter", *save(*inputs), "--output=y.npy")
np.testing.assert_allclose(np.fromfile("y.raw", np.float32), np.load("y.npy").ravel(), atol=1e-4)

# A CUDA object carries its kernels, and hands them to the driver.
call(write("layer.mlir", conv_chain(1)), "--target=cuda", "--emit=object", "-o", "unet.o")
_, files = link()
mock = os.environ | {"LD_LIBRARY_PATH": f"{libdir}/../test/mock-cuda"}
done = subprocess.run(["./a.out", *files, "y.raw"], env=mock, capture_output=True, text=True)
assert "mock: launch main_" in done.stderr, done.stderr
