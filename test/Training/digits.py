# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""examples/digits.py reaches 97%, and its first 20 losses are PyTorch's."""

# The example describes its model in PyTorch.
# REQUIRES: torch
# RUN: %python %root/examples/digits.py --target=cpu | %python %s
# RUN: %if vulkan %{ %python %root/examples/digits.py --target=vulkan | %python %s %}
# RUN: %if cuda %{ %python %root/examples/digits.py --target=cuda | %python %s %}

import re
import sys

log = sys.stdin.read()
print(log)
losses = re.findall(r"loss ([\d.]+), PyTorch's ([\d.]+)", log)
assert len(losses) == 20
assert all(abs(float(ours) - float(theirs)) < 1e-3 * float(theirs) for ours, theirs in losses)
assert float(re.search(r"test accuracy on \w+: ([\d.]+)%", log)[1]) >= 97
