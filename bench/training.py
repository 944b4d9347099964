# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A training step of a 3-D U-Net against eager PyTorch: f32 on cpu, bf16 autocast on cuda."""

import argparse
import copy
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import convnd
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from .models.unet import UNet3d
from .stopwatch import time_in_turns

# nnU-Net's optimiser.
_SETTINGS: dict[str, Any] = {"lr": 1e-2, "momentum": 0.99, "nesterov": True, "weight_decay": 3e-5}
_ORDERS = {"channels last": torch.channels_last_3d, "channels first": torch.contiguous_format}

Step = Callable[[], Tensor]


def _autocast(x: Tensor, is_mixed: bool) -> Any:
    return torch.autocast(x.device.type, torch.bfloat16, enabled=is_mixed)


def _make_eager(model: nn.Module, x: Tensor, y: Tensor, is_mixed: bool) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), fused=True, **_SETTINGS)

    def step() -> Tensor:
        optimizer.zero_grad()
        with _autocast(x, is_mixed):
            loss = cross_entropy(model(x), y)
        torch.autograd.backward(loss)
        optimizer.step()
        return loss.detach()

    return step


def _make_ours(model: nn.Module, x: Tensor, y: Tensor, is_mixed: bool, mlir: Path | None) -> Step:
    optimizer = convnd.optim.SGD(model.parameters(), **_SETTINGS)
    compiled = convnd.training.Step(model, optimizer, cross_entropy)
    if mlir:
        with _autocast(x, is_mixed):
            mlir.write_text(compiled.source(x, y))

    def step() -> Tensor:
        with _autocast(x, is_mixed):
            loss: Tensor = compiled(x, y)
        return loss

    return step


def _get_change(model: nn.Module, start: nn.Module) -> Tensor:
    pairs = zip(model.parameters(), start.parameters(), strict=True)
    return torch.cat([(new - old).detach().flatten() for new, old in pairs])


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.training", description=__doc__)
    add = parser.add_argument
    add("--target", choices=["cpu", "cuda"], default="cpu")
    add("--batch", type=int, default=2)
    add("--size", type=int, help="a volume's edge; default: 32 on cpu and 96 on cuda")
    add("--widths", type=int, nargs="+", default=[32, 64, 128, 256], help="each level's channels")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--ms", type=int, default=2000, help="timing budget of each route")
    add("--mlir", type=Path, metavar="PATH", help="also write the step here, for convnd-runner")
    options = parser.parse_args()
    if options.target == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    return options


def main() -> int:
    options = _parse_arguments()
    device, is_mixed = options.target, options.target == "cuda"
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    start = UNet3d(tuple(options.widths)).to(device)
    volume = [options.size or (96 if is_mixed else 32)] * 3
    x = torch.randn(options.batch, 4, *volume, device=device)
    y = x[:, :3].argmax(1)

    torch.backends.cudnn.allow_tf32 = False
    reference = copy.deepcopy(start)
    expected_loss = float(_make_eager(reference, x, y, is_mixed=False)())
    expected = _get_change(reference, start)
    torch.backends.cudnn.benchmark = True

    steps, errors, setups = {}, {}, {}
    for route in [*(f"eager, {order}" for order in _ORDERS), "convnd"]:
        order = _ORDERS[route.partition(", ")[2] or "channels last"]
        model, data = copy.deepcopy(start), x.contiguous(memory_format=order)
        model.to(memory_format=order)
        began = time.perf_counter()
        if route == "convnd":
            steps[route] = _make_ours(model, data, y, is_mixed, options.mlir)
        else:
            steps[route] = _make_eager(model, data, y, is_mixed)
        loss_error = abs(float(steps[route]()) / expected_loss - 1)
        setups[route] = time.perf_counter() - began
        difference = _get_change(model, start) - expected
        errors[route] = float(difference.norm() / expected.norm()) + loss_error

    times = time_in_turns(steps, device, options.ms / 1e3)
    machine = torch.cuda.get_device_name() if is_mixed else f"{options.threads} threads"
    print(f"{machine}, {'x'.join(map(str, x.shape))}; errors are of the first update, against f32")
    print(f"{'route':<24}{'ms':>10}{'error':>9}{'setup s':>9}{'over ours':>11}")
    for route, seconds in times.items():
        figures = f"{seconds * 1e3:10.2f}{errors[route]:9.1e}{setups[route]:9.1f}"
        print(f"{route:<24}{figures}{seconds / times['convnd']:10.2f}x")
    if not errors.pop("convnd") <= max(1e-2, 3 * max(errors.values())):
        print("error: ConvNd's step is wrong", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
