# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Two cores share out the pixels of a light channels-last layer, not each pixel's channels."""

# RUN: %python %s %root

import re
import subprocess
import sys

sys.path.insert(0, sys.argv[1])

from bench.cases import Axis, Case
from bench.program import to_mlir

for c, k, groups, side, taps in (4, 320, 1, 64, 3), (672, 672, 672, 14, 3), (768, 768, 768, 7, 7):
    axes = (Axis(side, taps, side, 1, 1, taps // 2, taps // 2),) * 2
    case = Case("layer", "dense2d", "last", "f32", "forward", False, 1, c, k, groups, axes)
    command = ["convnd-runner", "-", "--list-schedules", "--chip=znver2+cores2"]
    listed = subprocess.check_output(command, input=to_mlir(case, constant_filter=True), text=True)
    first = listed.splitlines()[0]
    sizes = {name: int(size) for name, size in re.findall(r"(\w+) = (\d+)", first)}
    assert sizes.get("tile_o0", sizes.get("o0", 1)) < side, first
