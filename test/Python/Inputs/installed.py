# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Describes and uses the installed package. Its argument is the repository."""

import os
import subprocess
import sys
from importlib import metadata, resources, util
from pathlib import Path

import convnd
import numpy as np

SYSTEM = {"PATH": os.defpath}

assert convnd.__version__ == metadata.version("convnd")
y = convnd.conv(np.ones((4, 32, 40, 40), "f"), np.ones((32, 32, 3, 3), "f"))
np.testing.assert_array_equal(y, 32 * 9)
mapped = sorted(set(Path("/proc/self/maps").read_text().split()))
print(*(path for path in mapped if any(n in path for n in ("libconvnd", "omp.", "LLVM"))), sep="\n")
print("required:", [name for name in metadata.requires("convnd") if "extra" not in name])
print(metadata.entry_points(group="torch_dynamo_backends")["convnd"].value)
print("typed:", resources.files("convnd").joinpath("py.typed").is_file(), flush=True)

layer = f"{sys.argv[1]}/examples/layer.mlir"
subprocess.run(["convnd-opt", layer, "--convnd-front-pipeline"], check=True)
subprocess.run(["convnd-runner", layer, "--verify"], check=True)
subprocess.run(["convnd-runner", layer, "--emit=ptx", "-o", "-"], check=True)

subprocess.run(["convnd-runner", layer, "--emit=object", "-o", "layer.o"], check=True)
Path("main.c").write_text(
    '#include "layer.o.h"\nint main() { ConvNdSession *s; return !!convndLoad(&layer_image, &s); }'
)
subprocess.run(["cc", "main.c", "layer.o", *convnd.get_c_flags()], env=SYSTEM, check=True)
subprocess.run(["./a.out"], check=True)

import jax  # noqa: E402
import torch  # noqa: E402

# Each of these starts its own LLVM. PyTorch brings Triton on most machines.
if util.find_spec("triton"):
    import triton

    triton._C.libtriton.llvm.init_targets()
assert jax.jit(lambda x: x * x)(3.0) == 9
model, x = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.GELU()), torch.randn(2, 3, 9, 9)
with torch.no_grad():
    torch.testing.assert_close(torch.compile(model, backend="convnd")(x), model(x))
assert jax.jit(convnd.conv)(np.ones((1, 2, 3), "f"), np.ones((1, 2, 3), "f")).item() == 6
print("beside PyTorch, JAX and Triton")
