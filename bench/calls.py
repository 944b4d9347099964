# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Times what a call from Python costs: `PYTHONPATH=build/python python3 -m bench.calls`."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import convnd
import numpy as np
import torch
from torch.nn import functional


def _time_us(
    calls: dict[str, Callable[[], object]], repeats: int, on_gpu: bool
) -> dict[str, float]:
    """The calls take turns, so that a change in the machine's load touches all of them."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(12):
        for name, call in calls.items():
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            samples[name].append((time.perf_counter() - start) / repeats * 1e6)
            if on_gpu:
                torch.cuda.synchronize()
    return {name: statistics.median(times[2:]) for name, times in samples.items()}


def _report(title: str, times: dict[str, float]) -> None:
    print(title)
    for name, us in times.items():
        print(f"  {name:34}{us:8.1f} us {times['PyTorch'] / us:6.2f}x")


def time_overhead(device: str, dtype: torch.dtype) -> None:
    """The problem is so small that the whole time is overhead, launches included."""
    x, w, b = (
        torch.randn(s, device=device, dtype=dtype) for s in [(1, 2, 4, 4), (2, 2, 3, 3), (2,)]
    )
    calls: dict[str, Callable[[], object]] = {
        "PyTorch": partial(functional.conv2d, x, w, b, padding=1),
        "convnd.conv on tensors": partial(convnd.conv, x, w, b, padding=1),
    }
    if device == "cpu":
        calls["convnd.conv on NumPy arrays"] = partial(
            convnd.conv, x.numpy(), w.numpy(), b.numpy(), padding=1
        )
    trained = w.clone().requires_grad_()
    calls["PyTorch, recorded by autograd"] = partial(functional.conv2d, x, trained, b, padding=1)
    calls["convnd.conv, recorded by autograd"] = partial(convnd.conv, x, trained, b, padding=1)
    for call in calls.values():
        torch.testing.assert_close(
            torch.as_tensor(call()), calls["PyTorch"](), rtol=1e-2, atol=1e-2
        )
    _report("A cached call of a tiny convolution", _time_us(calls, 200, device == "cuda"))


def time_alternation() -> None:
    """With two pools of spinning threads, taking turns would cost far more than the parts."""
    x = torch.randn(1, 64, 56, 56).to(memory_format=torch.channels_last)
    w = torch.randn(64, 64, 3, 3)
    np.testing.assert_allclose(convnd.conv(x, w), functional.conv2d(x, w), rtol=1e-3, atol=1e-3)
    calls: dict[str, Callable[[], object]] = {
        "PyTorch": lambda: (functional.conv2d(x, w), x.sin()),
        "convnd.conv, then torch.sin": lambda: (convnd.conv(x, w), x.sin()),
    }
    parts = _time_us({"conv": partial(convnd.conv, x, w), "sin": x.sin}, 30, False)
    times = _time_us(calls, 30, False) | {"the two timed apart": sum(parts.values())}
    _report(f"A convolution and a PyTorch op in turn, on {torch.get_num_threads()} threads", times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.calls", description=__doc__)
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    target = parser.parse_args().target
    time_overhead(target, torch.float32 if target == "cpu" else torch.float16)
    if target == "cpu":
        time_alternation()


if __name__ == "__main__":
    main()
