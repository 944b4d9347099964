# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""For 64 cores, the benchmark's layers get tasks that share out evenly. Nothing is run."""

# RUN: %python %s 5
# RUN: %if large %{ %python %s 1 %}

import math
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3]))

from bench.cases import read_cases
from bench.program import to_mlir

CORES = 64
LAYERS = Path(__file__).parents[3] / "bench" / "layers.json"
PASSES = ["--convnd-front-pipeline", f"--convnd-gemm-to-affine=chip=znver5+cores{CORES}"]

shares = []
for case in read_cases(LAYERS, "cpu", ["last"], "f32", ["forward"])[:: int(sys.argv[1])]:
    code = subprocess.check_output(["convnd-opt", *PASSES], input=to_mlir(case), text=True)
    tasks = int(re.search(r'kernel "conv" {\s+affine.parallel .* to \((\d+)\)', code)[1])
    # The busiest core sets the time.
    shares.append(tasks / CORES / math.ceil(tasks / CORES))
    print(f"{case.name}: {tasks} tasks keep {shares[-1]:.0%} of the cores busy")
mean = sum(shares) / len(shares)
print(f"mean {mean:.0%}")
assert mean >= 0.9 and min(shares) >= 0.6
