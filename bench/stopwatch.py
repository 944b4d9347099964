# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Times calls as a training loop makes them: one after another, from Python, with no graph."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

_ROUNDS = 5


def _time_loop(call: Callable[[], object], count: int, device: str) -> float:
    def now() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    start = now()
    for _ in range(count):
        call()
    return (now() - start) / count


def time_in_turns(
    calls: Mapping[str, Callable[[], object]], device: str, seconds: float
) -> dict[str, float]:
    """The median seconds of each call, after spending about `seconds` on it."""
    counts = {}
    for name, call in calls.items():
        call()
        counts[name] = max(1, round(seconds / _ROUNDS / _time_loop(call, 1, device)))
    rounds = [
        {name: _time_loop(call, counts[name], device) for name, call in calls.items()}
        for _ in range(_ROUNDS)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in calls}
