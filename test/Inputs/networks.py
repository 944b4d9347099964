# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The networks of examples/, written once over a set of layer functions."""

import re
from pathlib import Path

import numpy as np
import spatial

EXAMPLES = Path(__file__).parents[2] / "examples"


class NumPyLayers:
    """PyTorch's layers, in its layout, on float64 arrays."""

    @staticmethod
    def conv(x, w, b=None):
        """Stride 1, padded to keep the size."""
        padded = np.pad(x, [(0, 0)] * 2 + [(taps // 2,) * 2 for taps in w.shape[2:]])
        y = 0 if b is None else b
        for tap in np.ndindex(w.shape[2:]):
            window = (slice(t, t + size) for t, size in zip(tap, x.shape[2:], strict=True))
            y = y + np.tensordot(padded[:, :, *window], w[:, :, *tap], (1, 1))
        return np.moveaxis(y, -1, 1)

    @staticmethod
    def conv_transpose(x, w):
        """Two taps and stride 2 on each axis."""
        y = np.zeros((len(x), w.shape[1], *(2 * size for size in x.shape[2:])))
        for tap in np.ndindex(w.shape[2:]):
            part = np.tensordot(x, w[:, :, *tap], (1, 0))
            y[:, :, *(slice(t, None, 2) for t in tap)] = np.moveaxis(part, -1, 1)
        return y

    @staticmethod
    def batch_norm(x, norm):
        return x * norm[0, :, None, None] + norm[1, :, None, None]

    @staticmethod
    def instance_norm(x):
        axes = tuple(range(2, x.ndim))
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)

    @staticmethod
    def relu(x):
        return np.maximum(x, 0)

    @staticmethod
    def max_pool(x):
        return spatial.pool(x, "max", [spatial.Window(2, 2)] * 3)

    @staticmethod
    def upsample(x):
        return spatial.resize(x, "linear", scales=[2] * 3)

    @staticmethod
    def concat(a, b):
        return np.concatenate([a, b], 1)


def layer(f, x, w, b):
    return f.conv(x.swapaxes(1, 3), w.swapaxes(1, 3), b).swapaxes(1, 3)


def bottleneck(f, x, w1, norm1, w2, norm2, w3, norm3):
    y = f.relu(f.batch_norm(f.conv(x, w1), norm1))
    y = f.relu(f.batch_norm(f.conv(y, w2), norm2))
    return f.relu(f.batch_norm(f.conv(y, w3), norm3) + x)


def unet3d(f, x, down1, down2, bottom, bottom_bias, grow, up2, up1, head, head_bias):
    def block(x, w):
        return f.relu(f.instance_norm(f.conv(x, w)))

    skip1 = block(x, down1)
    skip2 = block(f.max_pool(skip1), down2)
    y = f.relu(f.conv(f.max_pool(skip2), bottom, bottom_bias))
    y = block(f.concat(f.conv_transpose(y, grow), skip2), up2)
    y = block(f.concat(f.upsample(y), skip1), up1)
    return f.conv(y, head, head_bias)


NETWORKS = [layer, bottleneck, unet3d]


def load(network):
    """The example's text, and random arguments that keep the activations near 1."""
    text = (EXAMPLES / f"{network.__name__}.mlir").read_text()
    aliases = dict(re.findall(r"^(!\w+) = (.*)", text, re.MULTILINE))
    signature = re.search(rf"@{network.__name__}\(([^)]*)\)", text)[1]
    rng, arguments = np.random.default_rng(0), []
    for type_ in re.findall(r": (!\w+|tensor<\w+>)", signature):
        shape = [int(size) for size in re.findall(r"(\d+)x", aliases.get(type_, type_))]
        is_filter = arguments and len(shape) > 2
        scale = np.prod(shape[1:]) ** -0.5 if is_filter else 1
        arguments.append(rng.normal(0, scale, shape).astype(np.float32))
    return text, arguments
