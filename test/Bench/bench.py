# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The benchmark's programs compute what PyTorch does, and a failing layer does not end a run."""

# REQUIRES: torch
# RUN: %python %s %root %t

import json
import shutil
import subprocess
import sys
from pathlib import Path

root, folder = map(Path, sys.argv[1:])
sys.path.insert(0, str(root))

import numpy as np  # noqa: E402
import torch  # noqa: E402

from bench.cases import DIRECTIONS, read_cases  # noqa: E402
from bench.program import to_mlir  # noqa: E402

common = {"class": "test", "n": 2, "c": 4, "k": 6, "groups": 2, "filter": [3, 2]}
common |= {"strides": [2, 3], "dilations": [1, 2], "pad_lo": [1, 0], "pad_hi": [1, 0]}
plain = common | {"name": "plain", "direction": "fwd", "input": [8, 7], "output": [4, 2]}
up = common | {"name": "up", "direction": "transposed", "input": [4, 2], "output": [8, 7]}
folder.mkdir(exist_ok=True)
layers = folder / "layers.json"
layers.write_text(json.dumps([plain, up]))

for case in read_cases(layers, "cpu", ["last"], "f32", list(DIRECTIONS)):
    x, w, y = (torch.randn(case.shape(name), requires_grad=True) for name in "xwy")
    forward = torch.conv2d(x, w, None, (2, 3), (1, 0), (1, 2), 2)
    forward.backward(y)
    operands, expected = {"y": ((x, w), forward), "x": ((y, w), x.grad), "w": ((x, y), w.grad)}[
        case.computes
    ]
    (folder / "case.mlir").write_text(to_mlir(case))
    for name, operand in zip("ab", operands, strict=True):
        np.save(folder / name, operand.detach().permute(0, 2, 3, 1).contiguous().numpy())
    files = ["case.mlir", "--input=a.npy", "--input=b.npy", "--output=r.npy"]
    subprocess.run(["convnd-runner", *files], cwd=folder, check=True, capture_output=True)
    expected = expected.detach().permute(0, 2, 3, 1)
    np.testing.assert_allclose(np.load(folder / "r.npy"), expected, atol=1e-4, err_msg=str(case))

layers.write_text(json.dumps([plain | {"name": "bad", "groups": 3}, up]))
command = [sys.executable, "-m", "bench", layers, "--layout=first", "--ms=1", "--threads=1"]
command += ["--peers=torch", "--runner", shutil.which("convnd-runner"), "--json", folder / "r.json"]
done = subprocess.run([*command, "--tune=2"], cwd=root, capture_output=True, text=True)
assert done.returncode == 2, done.stderr
bad, good = json.loads((folder / "r.json").read_text())["results"]
assert "exit 1" in bad["trials"][0]["error"] and "FAILED" in done.stdout
assert good["trials"][0]["us"] > 0 and good["peers_us"]["torch"] > 0
assert good["trials"][1]["schedule"] == "tuned" and good["trials"][1]["us"] > 0

chart = [sys.executable, "-m", "bench.chart", folder / "r.json", folder / "r.svg"]
subprocess.run(chart, cwd=root, check=True)
assert ">channels first<" in (folder / "r.svg").read_text()

done = subprocess.run([*command, "--scaling", "--rounds=2"], cwd=root, capture_output=True)
bad, good = json.loads((folder / "r.json").read_text())["results"]
assert done.returncode == 2 and bad["trials"][0]["error"] and good["peers_us"]["plain"] > 0
