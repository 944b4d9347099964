# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch
# RUN: env OMP_NUM_THREADS=16 MKL_DYNAMIC=false OPENBLAS_NUM_THREADS=1 %python %s
"""A PyTorch that is imported after the first convolution joins its threads."""

import os

import convnd
from arrays import close, draw

x, w = draw(16, 16, 40, 40), draw(16, 16, 3, 3)
y = convnd.conv(x, w)
threads = len(os.listdir("/proc/self/task"))
assert threads >= 16

import torch  # noqa: E402

assert torch.get_num_threads() == 16
tensor = torch.from_numpy(x)
close(torch.nn.functional.conv2d(tensor, torch.from_numpy(w)).numpy(), y, 1e-4)
close(
    (tensor.view(640, 640) @ tensor.view(640, 640)).numpy(),
    x.reshape(640, 640) @ x.reshape(640, 640),
    1e-4,
)
assert len(os.listdir("/proc/self/task")) < threads + 8
