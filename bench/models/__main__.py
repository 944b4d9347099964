# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The model benchmark's command line: checks each route's result, then times them in turns."""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from .. import torch_peer
from . import routes
from .networks import NETWORKS

_ROUNDS = 5
_OURS = "convnd"


@dataclass
class Row:
    model: str
    route: str
    setup_s: float = 0
    #: The largest difference from eager PyTorch in f32, over the largest result.
    error: float = 0
    failure: str = ""
    rounds_us: list[float] = field(default_factory=list)

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_us) / 1e3


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench.models", description=sys.modules["bench.models"].__doc__
    )
    add = parser.add_argument
    add("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    add("--target", choices=["cpu", "cuda"], default="cpu", help="cpu is in f32, cuda in f16")
    add("--batch", type=int, help="default: 1 on cpu; on cuda 32 images or 2 volumes")
    add("--skip", nargs="+", default=[], metavar="ROUTE", help="leave out these rows")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--ms", type=int, default=2000, help="timing budget of each route")
    add("--json", type=Path, metavar="PATH", help="also write every figure here")
    return parser.parse_args()


def _list_routes(model: nn.Module, x: Tensor) -> dict[str, Callable[[], routes.Call]]:
    compiled = {
        "convnd.torch": lambda: routes.convnd_torch(model, x, freeze=False),
        "convnd.torch-freeze": lambda: routes.convnd_torch(model, x, freeze=True),
    }
    if x.is_cuda:
        first = model.half(), x.half()
        model, x = routes.to_channels_last(*first)
        return {
            "eager": lambda: routes.eager(model, x),
            "eager-channels-first": lambda: routes.eager(*first),
            "torch.compile": lambda: routes.inductor(model, x),
            "convnd.onnx": lambda: routes.convnd_onnx(routes.export(model, x), x),
        } | compiled
    proto = cache(lambda: routes.export(model, x))
    return {
        "eager": lambda: routes.eager(model, x),
        "eager-channels-last": lambda: routes.eager(*routes.to_channels_last(model, x)),
        "onnxruntime": lambda: routes.onnx_runtime(proto(), x),
        "convnd.onnx": lambda: routes.convnd_onnx(proto(), x),
    } | compiled


def _measure(name: str, options: argparse.Namespace) -> list[Row]:
    network, on_cpu = NETWORKS[name], options.target == "cpu"
    batch, *shape = network.cpu_shape if on_cpu else network.gpu_shape
    model = network.build().to(options.target)
    x = torch.randn(options.batch or batch, *shape, device=options.target)
    expected = model(x)
    print(f"\n{name}, {'x'.join(map(str, x.shape))}", flush=True)

    rows, running, tolerance = [], [], 1e-4 if on_cpu else 1e-2
    for route, prepare in _list_routes(model, x).items():
        if route in options.skip:
            continue
        rows.append(row := Row(name, route))
        start = time.perf_counter()
        try:
            call = prepare()
            row.error = float((call() - expected).abs().max() / expected.abs().max())
        except Exception as error:  # One route's failure must not lose the others' figures.
            row.failure = f"{type(error).__name__}: {error}"[:500]
            continue
        row.setup_s = time.perf_counter() - start
        if route == "eager":
            tolerance = max(tolerance, 3 * row.error)
        if not row.error <= tolerance:
            row.failure = f"wrong: the error is {row.error:.1e}, over {tolerance:.1e}"
        else:
            running.append((row, call))

    timer = torch_peer.time_on_cpu if on_cpu else torch_peer.time_on_cuda
    for _ in range(_ROUNDS):
        for row, call in running:
            # The last route's threads spin for a while.
            time.sleep(0.25 * on_cpu)
            row.rounds_us.append(timer(call, options.ms / 1e3 / _ROUNDS))
    return rows


def _print(rows: list[Row]) -> None:
    peers = [row for row in rows if not row.failure and not row.route.startswith(_OURS)]
    print(f"  {'route':<22}{'ms':>9}{'error':>9}{'setup s':>9}  the peers' time over ours")
    for row in rows:
        if row.failure:
            print(f"  {row.route:<22}FAILED {row.failure}", flush=True)
            continue
        against = peers if row.route.startswith(_OURS) else []
        ratios = ", ".join(f"{peer.ms / row.ms:.2f}x {peer.route}" for peer in against)
        figures = f"{row.ms:9.3f}{row.error:9.1e}{row.setup_s:9.1f}"
        print(f"  {row.route:<22}{figures}  {ratios}", flush=True)


def main() -> int:
    options = _parse_arguments()
    if options.target == "cuda" and not torch.cuda.is_available():
        print("error: PyTorch finds no CUDA device", file=sys.stderr)
        return 1
    torch_peer.configure(options.threads, fast_math=False)
    on_cpu = options.target == "cpu"
    print(f"{options.threads} threads, f32" if on_cpu else f"{torch_peer.device_name()}, f16")
    rows: list[Row] = []
    for name in options.models:
        _print(measured := _measure(name, options))
        rows += measured
        if options.json:
            options.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))
    return 2 if any(row.failure for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
