# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: vulkan
# RUN: %python %s %root %libdir/..
"""Runs the commands of docs/embedding.md, and compares their output with the page's."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

root, build = (Path(path).resolve() for path in sys.argv[1:])
page = (root / "docs" / "embedding.md").read_text()
script, expected = (
    "".join(re.findall(rf"^```{kind}\n(.*?)^```", page, re.M | re.S)) for kind in ("sh", "text")
)
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "build").symlink_to(build)
    Path(folder, "examples").symlink_to(root / "examples")
    shell = ["bash", "-eux", "-o", "pipefail", "-c", script]
    done = subprocess.run(shell, cwd=folder, stdout=subprocess.PIPE, text=True)
assert done.returncode == 0
assert expected and done.stdout == expected, done.stdout
