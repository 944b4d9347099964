# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""HiFi-GAN under torch.compile: one function for any length, against one for a single length."""

import copy
import time
from typing import Any

import convnd.torch
import torch

from ..models.networks import NETWORKS
from ..stopwatch import time_in_turns
from .measure import Measure, Settings, capture, check

#: Of the benchmark's own length.
_SHARES = 0.81, 1.27, 0.55, 1.13, 0.81, 0.81, 0.81, 0.81


def prepare(settings: Settings) -> Measure:
    network, device = NETWORKS["hifigan"], settings.device
    batch, length, channels = network.gpu_shape if device == "cuda" else network.cpu_shape
    dtype = network.dtype if device == "cuda" else torch.float32
    wide = network.build().to(device)
    model = copy.deepcopy(wide).to(dtype)

    def draw(share: float) -> torch.Tensor:
        return torch.randn(batch, round(share * length), channels, device=device).to(dtype)

    x = draw(1)
    options: dict[str, Any] = {"freeze": True}
    static = convnd.torch.compile(model, x, freeze=True)
    dynamic = torch.compile(model, backend=convnd.torch.backend, dynamic=True, options=options)
    dynamic(x)

    def measure() -> str:
        longest = 0.0
        for other in map(draw, _SHARES):
            start = time.perf_counter()
            y = dynamic(other).cpu()
            longest = max(longest, time.perf_counter() - start)
            error = check(y.to(device), model(other), wide(other.float()))
        calls = {
            "static": capture(lambda: static(x), device),
            "dynamic": capture(lambda: dynamic(x), device),
        }
        ms = {k: 1e3 * t for k, t in time_in_turns(calls, device, settings.seconds).items()}
        return (
            f"hifigan, any length: {ms['dynamic']:.2f} ms, {ms['dynamic'] / ms['static']:.2f} "
            f"times the static {ms['static']:.2f} ms; the slowest call with another length took "
            f"{1e3 * longest:.0f} ms; {error}"
        )

    return measure
