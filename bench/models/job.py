# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Checks and times one route of one model, in a process of its own."""

import copy
import math
import re
import statistics
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from .. import torch_peer
from . import check, routes
from .floor import find_floor_ms
from .networks import NETWORKS

_ROUNDS = 5
_RETRIES = 2
# A shared CPU changes its speed within a second, so its rounds are short and many.
_CPU_ROUND_S = 0.06


@dataclass(frozen=True)
class Settings:
    target: str
    batch: int | None
    threads: int
    seconds: float
    #: For the exported models.
    folder: Path


@dataclass
class Row:
    model: str
    route: str
    mode: str = "infer"
    #: Until the first call has returned.
    setup_s: float = 0
    #: The largest difference from eager PyTorch in a wider type, over the largest result.
    error: float = 0
    #: The norm of that difference over the result's, and the same for eager PyTorch in our type.
    #: In training, each is the median over the gradients.
    norm_error: float = 0
    eager_norm_error: float = 0
    failure: str = ""
    warnings: list[str] = field(default_factory=list)
    #: On a GPU these replay a CUDA graph.
    rounds_us: list[float] = field(default_factory=list)
    # Only on a GPU.
    floor_ms: float | None = None
    without_graph_ms: float | None = None
    peak_mb: int | None = None
    launches: int | None = None
    #: The longest kernels of our routes, by their names without numbers.
    kernels_us: dict[str, int] = field(default_factory=dict)

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_us) / 1e3


def _prepare(
    row: Row, model: nn.Module, shape: tuple[int, ...], settings: Settings
) -> Callable[[], object]:
    """Compiles and checks the route, and gives the call to time."""
    on_gpu, trains = settings.target == "cuda", model.training
    dtype = NETWORKS[row.model].dtype if on_gpu and not trains else torch.float32
    autocasts, original = on_gpu and trains, copy.deepcopy(model)
    is_last = routes.is_channels_last(row.route, settings.target)

    def place(tensor: Tensor) -> Tensor:
        return routes.to_channels_last(tensor.to(dtype)) if is_last else tensor.to(dtype)

    def draw() -> tuple[Tensor, check.Reference]:
        x = torch.randn(shape).to(settings.target)
        return place(x), check.Reference(original, x, dtype, autocasts)

    x, reference = draw()
    for parameter in model.to(dtype).parameters():
        parameter.data = place(parameter.data)
    if on_gpu:
        torch.cuda.empty_cache()
        torch.backends.cudnn.benchmark = True

    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        run = routes.prepare(row.route, model, x, settings.folder / f"{row.model}.onnx")
        values = check.evaluate(model, run, x, autocasts)
    row.setup_s = time.perf_counter() - start
    row.warnings = [str(w.message)[:300] for w in caught if w.category is RuntimeWarning][:3]
    row.error = max(check.find_errors(values, reference.exact, math.inf).values())
    row.norm_error = statistics.median(check.find_errors(values, reference.exact).values())
    row.eager_norm_error = reference.typical

    # A squeeze-excite's gradient sums so few terms that one gate at a corner can spoil it, in
    # eager PyTorch too. A wrong kernel is wrong on other inputs as well.
    faults = reference.find_faults(values)
    for _ in range(_RETRIES * trains):
        if faults:
            other, reference = draw()
            again = reference.find_faults(check.evaluate(model, run, other, autocasts))
            faults = {name: text for name, text in faults.items() if name in again}
    if faults:
        raise ArithmeticError(next(iter(faults.values())))
    return lambda: check.step(model, run, x, autocasts, torch.square)


def measure(row: Row, settings: Settings, wait_for_turn: Callable[[], object]) -> None:
    """Fills in the row. `wait_for_turn` returns once nothing else runs."""
    network, on_gpu, trains = NETWORKS[row.model], settings.target == "cuda", row.mode == "train"
    batch, *rest = network.gpu_shape if on_gpu else network.cpu_shape
    shape = (settings.batch or batch, *rest)
    torch.set_num_threads(settings.threads)
    torch.set_grad_enabled(trains)
    model = network.build()
    if on_gpu:
        # A CUDA graph cannot capture the default stream.
        torch.cuda.set_stream(torch.cuda.Stream())
        row.floor_ms = find_floor_ms(model, shape, trains, torch_peer.device_name())
    model = model.to(settings.target).train(trains)
    with check.well_conditioned(model):
        call = _prepare(row, model, shape, settings)

    call()
    if on_gpu:
        _measure_on_gpu(row, call, settings.seconds, wait_for_turn)
    else:
        spent = 0.0
        while len(row.rounds_us) < _ROUNDS or spent < settings.seconds:
            wait_for_turn()
            start = time.perf_counter()
            row.rounds_us.append(torch_peer.time_on_cpu(call, _CPU_ROUND_S))
            spent += time.perf_counter() - start


def _time_on_gpu(call: Callable[[], object], seconds: float) -> float:
    """Each sample has two calls, so that the second is launched while the first runs."""

    def twice() -> None:
        call()
        call()
        torch.cuda.synchronize()

    return torch_peer.time_on_cpu(twice, seconds) / 2


def _measure_on_gpu(
    row: Row, call: Callable[[], object], seconds: float, wait_for_turn: Callable[[], object]
) -> None:
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    call()
    row.peak_mb = torch.cuda.max_memory_allocated() >> 20
    graph, replay = torch.cuda.CUDAGraph(), call
    try:
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            call()
        replay = graph.replay
    except RuntimeError as error:
        row.warnings.append(f"timed without a CUDA graph: {error}"[:300])
    torch.cuda.synchronize()
    wait_for_turn()
    row.without_graph_ms = _time_on_gpu(call, seconds / 2) / 1e3
    row.rounds_us = [_time_on_gpu(replay, seconds / 2 / _ROUNDS) for _ in range(_ROUNDS)]
    if row.route.startswith(routes.OURS):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            call()
            torch.cuda.synchronize()
        events = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        kernels: Counter[str] = Counter()
        for event in events:
            kernels[re.sub(r"\d+", "", event.name)[:110]] += round(event.device_time)
        row.launches, row.kernels_us = len(events), dict(kernels.most_common(8))
