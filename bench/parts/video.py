# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Wan's unmodified decoder, traced whole, with or without a memory limit."""

import copy
import time

import convnd.torch
import torch

from ..models.floor import find_floor_ms
from ..models.networks import NETWORKS
from ..models.routes import to_channels_last
from ..stopwatch import time_in_turns
from .measure import Measure, Settings, capture, check


def prepare(settings: Settings, latents: list[int], limit: float | None) -> Measure:
    """`latents` holds their frames, height and width."""
    network, device = NETWORKS["wan_vae"], settings.device
    wide = network.build().to(device)
    dtype = network.dtype if device == "cuda" else torch.float32
    model = copy.deepcopy(wide).to(dtype)
    z = to_channels_last(torch.randn(1, 16, *latents, device=device).to(dtype))
    start = time.perf_counter()
    compiled = convnd.torch.compile(model, z, freeze=True, memory_limit=limit)
    setup = time.perf_counter() - start

    def measure() -> str:
        video = compiled(z)
        error = check(video, model(z), wide(z.float()))
        calls = {"ours": capture(lambda: compiled(z), device)}
        ms = 1e3 * time_in_turns(calls, device, settings.seconds)["ours"]
        floor = ""
        if device == "cuda":
            least = find_floor_ms(wide, z.shape, False, torch.cuda.get_device_name())
            floor = f", {ms / least:.2f} times the floor of {least:.1f} ms"
        bound = f"limit {limit / 1e9:g} GB" if limit else "no limit"
        return (
            f"wan_vae, {'x'.join(map(str, video.shape[2:]))}, {bound}: {ms:.1f} ms{floor}; "
            f"workspace {compiled.workspace_bytes / 1e9:.2f} GB; compiled in {setup:.0f} s; {error}"
        )

    return measure
