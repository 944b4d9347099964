# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The bytes that each optimiser's step moves in a second, against a copy and torch.optim."""

import argparse
import os
import sys
from typing import Any

import convnd
import torch

from .stopwatch import time_in_turns

# The class, its arguments, and the reads and writes of one element.
_CASES: dict[str, tuple[str, dict[str, Any], int]] = {
    "sgd": ("SGD", {}, 3),
    "sgd_momentum": ("SGD", {"momentum": 0.9}, 5),
    "sgd_nesterov": ("SGD", {"momentum": 0.9, "nesterov": True}, 5),
    "adam": ("Adam", {}, 7),
    "adamw": ("AdamW", {}, 7),
    "lamb": ("LAMB", {}, 11),
    "rmsprop": ("RMSprop", {}, 5),
    "rmsprop_centered": ("RMSprop", {"centered": True}, 7),
    "rmsprop_momentum": ("RMSprop", {"momentum": 0.9}, 7),
    "rmsprop_centered_momentum": ("RMSprop", {"centered": True, "momentum": 0.9}, 9),
    "adagrad": ("Adagrad", {"lr_decay": 0.1}, 5),
}


def _measure(name: str, count: int, device: str, seconds: float) -> bool:
    kind, own, accesses = _CASES[name]
    # Without a large epsilon, a step would hinge on the sign of a rounding error.
    settings = {"lr": 1e-3, "weight_decay": 1e-2, **own} | ({} if kind == "SGD" else {"eps": 1e-2})
    start, gradient = torch.randn(count, device=device), torch.randn(count, device=device)
    ours, theirs, spare = start.clone(), start.clone(), torch.zeros_like(start)
    ours.grad = theirs.grad = gradient

    optimizer = getattr(convnd.optim, kind)([ours], **settings)
    is_fused = kind in ("SGD", "Adam", "AdamW", "LAMB")
    peer = getattr(torch.optim, kind.replace("LAMB", "AdamW"))(
        [theirs], **settings, **({"fused": True} if is_fused else {})
    )
    optimizer.step()
    peer.step()
    expected = (theirs - start).double()
    if kind == "LAMB":
        expected *= settings["lr"] * start.double().norm() / expected.norm()
    error = float((ours - start - expected).norm() / expected.norm())
    del expected

    calls = {"ours": optimizer.step, "copy": lambda: spare.copy_(start)}
    times = time_in_turns(calls | ({} if kind == "LAMB" else {"torch": peer.step}), device, seconds)
    rate, copy_rate = 4 * count * accesses / times["ours"], 4 * count * 2 / times["copy"]
    ratio = f"{times['torch'] / times['ours']:.2f}x" if "torch" in times else "none"
    is_right = error < 1e-3
    print(
        f"{name:<26}{times['ours'] * 1e3:9.3f}{rate / 1e9:9.1f}{copy_rate / 1e9:11.1f}"
        f"{rate / copy_rate:9.0%}{ratio:>13}{'' if is_right else f'  WRONG by {error:.1e}'}",
        flush=True,
    )
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.optimizers", description=__doc__)
    add = parser.add_argument
    add("--target", choices=["cpu", "cuda"], default="cpu")
    add("--names", nargs="+", choices=_CASES, default=list(_CASES))
    add("--elements", type=int, help="of f32; default: about 2^25 on cpu and 2^27 on cuda")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--ms", type=int, default=300, help="timing budget of each side")
    options = parser.parse_args()
    if options.target == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    torch.set_num_threads(options.threads)
    # No vector's width divides it.
    count = options.elements or (1 << (25 if options.target == "cpu" else 27)) + 12345
    print(f"{'':<26}{'ms':>9}{'GB/s':>9}{'copy GB/s':>11}{'of copy':>9}{'torch.optim':>13}")
    right = [_measure(name, count, options.target, options.ms / 1e3) for name in options.names]
    return 0 if all(right) else 2


if __name__ == "__main__":
    sys.exit(main())
