# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Tunes all that a call runs, with the runner's tuner."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._database import find_database
from ._function import Function
from ._layout import Shape
from ._progress import log
from ._recording import record


@dataclass(frozen=True)
class TunedLayer:
    """`untuned_us` is of the cost model's choice, and None if that could not be timed."""

    key: str
    schedule: str
    us: float
    untuned_us: float | None


@dataclass(frozen=True)
class Tuning:
    database: Path
    layers: tuple[TunedLayer, ...]


def tune_function(
    function: Function, shapes: Sequence[Shape], seconds: float, candidates: int
) -> list[TunedLayer]:
    """Tunes the layers that the database lacks. With 0 for `candidates`, all are tried."""
    find_database(is_needed=True)
    flags = "tune", "tune-new", f"tune-seconds={seconds:.0f}", f"tune-candidates={candidates}"
    trials: dict[str, list[Any]] = {}
    for trial in function._report(shapes, *flags, "bench-ms=50").get("trials", []):
        log.debug("tried %s", trial)
        trials.setdefault(trial["key"], []).append(trial)
    layers = []
    for key, tried in trials.items():
        us, schedule = min((t["median_us"], t["schedule"]) for t in tried if t["verified"])
        layers.append(TunedLayer(key, schedule, us, tried[0].get("median_us")))
        log.info("tuned %s: %s takes %.2f us", key, schedule, us)
    return layers


def tune(
    model: Callable[..., Any],
    /,
    *inputs: Any,
    seconds: float = 300,
    candidates: int | None = None,
    **keywords: Any,
) -> Tuning:
    """Calls `model` once, and finds the fastest schedule of each layer that has not been tuned.

    The model uses them from then on, as does whatever is compiled later. `seconds` is the budget
    for all layers, and `candidates` bounds the schedules that are tried on each.
    """
    if not 0 <= seconds < 2**31:
        raise ValueError(f"seconds must be at least 0 and below 2**31, not {seconds}")
    if candidates is not None and (type(candidates) is not int or candidates < 1):
        raise ValueError(f"candidates must be a positive integer or None, not {candidates!r}")
    # A function that ran with several sizes is tuned for the last.
    calls = dict(list(record(model, inputs, keywords).calls))
    shares = [1 + function._source.count(b"convnd.conv") for function in calls]
    end, layers = time.monotonic() + seconds, []
    for i, (function, shapes) in enumerate(calls.items()):
        budget = max(end - time.monotonic(), 0) * shares[i] / sum(shares[i:])
        layers += tune_function(function, shapes, budget, candidates or 0)
        function._recompile()
    return Tuning(Path(str(find_database(is_needed=True))), tuple(layers))
