# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# PyTorch is a large download, so this runs only where it is installed.
# REQUIRES: torch
# RUN: %python %s
"""Checks the NumPy references of the examples, of pooling and of resizing against PyTorch."""

import itertools

import networks
import numpy as np
import spatial
import torch
from torch.nn import functional
from torch_layers import TorchLayers


def compare(ours, theirs, *about):
    np.testing.assert_allclose(ours, theirs.numpy(), 1e-9, 1e-9, err_msg=str(about))


torch.set_num_threads(1)
for network in networks.NETWORKS:
    arguments = [a.astype(np.float64) for a in networks.load(network)[1]]
    expected = network(TorchLayers, *map(torch.from_numpy, arguments))
    compare(network(networks.NumPyLayers, *arguments), expected, network)

rng = np.random.default_rng(0)
for size, taps, stride, pad, ceil_mode in itertools.product(
    range(5, 10), range(1, 5), range(1, 5), range(3), (False, True)
):
    if pad > taps // 2:
        continue
    x, about = rng.normal(size=(1, 2, size, size)), (size, taps, stride, pad, ceil_mode)
    for dilation in (1, 2) if size > 6 else (1,):
        windows = [spatial.Window(taps, stride, dilation, pad, pad)] * 2
        theirs = functional.max_pool2d(torch.from_numpy(x), taps, stride, pad, dilation, ceil_mode)
        compare(spatial.pool(x, "max", windows, ceil_mode), theirs, about)
    for count in (False, True):
        windows = [spatial.Window(taps, stride, 1, pad, pad)] * 2
        theirs = functional.avg_pool2d(torch.from_numpy(x), taps, stride, pad, ceil_mode, count)
        compare(spatial.pool(x, "average", windows, ceil_mode, count), theirs, about)

MODES = [
    ({"mode": "nearest"}, ("nearest", "asymmetric", "floor")),
    ({"mode": "nearest-exact"}, ("nearest", "half_pixel", "half_up")),
    ({"mode": "linear"}, ("linear", "half_pixel", None)),
    ({"mode": "linear", "align_corners": True}, ("linear", "align_corners", None)),
]
for (flags, (kind, *rules)), size in itertools.product(MODES, range(4, 48)):
    # PyTorch finds the nearest element in the precision of the data.
    x = rng.normal(size=(1, 1, size)).astype(np.float32 if kind == "nearest" else np.float64)
    for extent in range(1, 64):
        theirs = functional.interpolate(torch.from_numpy(x), extent, **flags)
        compare(spatial.resize(x, kind, [extent], None, *rules), theirs, flags, size, extent)
    for scale in (0.5, 0.75, 1.3, 1.5, 2.0, 3.0):
        theirs = functional.interpolate(torch.from_numpy(x), scale_factor=scale, **flags)
        compare(spatial.resize(x, kind, None, [scale], *rules), theirs, flags, size, scale)
