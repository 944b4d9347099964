# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Ways to run a function that start no device for each case, as thousands of draws need.

Each gives the results of a first run, and a function that runs again.
"""

import argparse
import ctypes
import subprocess
import tempfile
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from reference import DTYPES

Arrays = list[Any]
Runs = tuple[Arrays, Callable[[], Arrays]]

_webgpu_lock = threading.Lock()


def _as_saved(array: Any) -> Any:
    """A .npy file holds f32 for the floats that NumPy lacks."""
    return array if array.dtype.isbuiltin == 1 else array.astype(np.float32)


def run_in_python(options: argparse.Namespace, text: str, arrays: Arrays, flags: list[str]) -> Runs:
    import convnd

    named = dict(flag.removeprefix("--").partition("=")[::2] for flag in flags)
    if unknown := named.keys() - {"chip", "constant", "fast-math"}:
        raise SystemExit(f"--host=python does not take {', '.join(unknown)}")
    signature = text.partition(") ->")[0]
    for i, array in enumerate(arrays):
        element = signature.split(f"%arg{i}: ")[1].split(",")[0].rstrip(">")
        arrays[i] = np.asarray(array, DTYPES[next(t for t in _TYPES if element.endswith(t))], "C")
    constant = int(named.get("constant", -1))
    warnings.filterwarnings("error", "ConvNd falls back")
    function = convnd.compile(
        text,
        options.target,
        chip=named.get("chip"),
        constants={i: array for i, array in enumerate(arrays) if i == constant},
        fast_math="fast-math" in named,
    )
    given = [array for i, array in enumerate(arrays) if i != constant]
    first = function(*given)

    def again() -> Arrays:
        out = np.empty_like(first)
        out.reshape(-1).view(np.uint8).fill(0xFF)
        if options.target != "cpu":
            return [_as_saved(function(*given, out=out))]
        openmp = ctypes.CDLL(None)
        threads = openmp.omp_get_max_threads()
        openmp.omp_set_num_threads(threads + 2)
        function(*given, out=out)
        openmp.omp_set_num_threads(threads)
        return [_as_saved(out)]

    return [_as_saved(first)], again


def run_in_wgpu(options: argparse.Namespace, text: str, arrays: Arrays, flags: list[str]) -> Runs:
    import webgpu

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shaders.wgsl")
        command = [options.runner, "-", "--emit=wgsl", "-o", str(path), *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(done.stderr)
        with _webgpu_lock:
            program = webgpu.Program(f"{path}.json", [np.asarray(array) for array in arrays])

    def run() -> Arrays:
        with _webgpu_lock:
            program.run()
            return [_as_saved(program.get_result(0))]

    return run(), run


# Longest first, since "f16" also ends "bf16".
_TYPES = sorted(DTYPES, key=len, reverse=True)
HOSTS = {"python": run_in_python, "wgpu": run_in_wgpu}
