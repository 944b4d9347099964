# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Times `--convnd-lower-convs` beside the runner, on the CPU: `python3 -m bench.lowered`."""

import argparse
import ctypes
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .cases import LAYOUTS, Case, read_cases
from .program import to_mlir

_HERE = Path(__file__).parent
_TOOLS = _HERE.parent / "build" / "bin"
_FINISH = [
    "--one-shot-bufferize=bufferize-function-boundaries"
    " function-boundary-type-conversion=identity-layout-map",
    "--buffer-results-to-out-params=hoist-static-allocs modify-public-functions",
    "--llvm-request-c-wrappers",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
_Array = NDArray[np.float32]


def _pipe(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def _make_program(case: Case, constant: bool) -> tuple[str, list[_Array]]:
    text, rng = to_mlir(case), np.random.default_rng(0)
    types = re.findall(r"%[ab]: (tensor<([\dx]+)xf32>)", text)
    x, w = (rng.random([*map(int, shape.split("x"))], np.float32) - 0.5 for _, shape in types)
    if not constant:
        return text, [x, w]
    weights = f"{{\n  %b = arith.constant dense_resource<w> : {types[1][0]}\n"
    text = text.replace(f", %b: {types[1][0]}", "").replace("{\n", weights, 1)
    blob = f'w: "0x40000000{w.tobytes().hex()}"'
    return f"{text}{{-# dialect_resources: {{ builtin: {{ {blob} }} }} #-}}", [x]


def _build(text: str, path: Path) -> ctypes.CDLL:
    text = _pipe([str(_TOOLS / "convnd-opt"), "--convnd-lower-convs=target=cpu"], text)
    text = _pipe(["mlir-translate-22", "--mlir-to-llvmir"], _pipe(["mlir-opt-22", *_FINISH], text))
    flags = ["-O2", "-fPIC", "-shared", "-Wno-override-module", "-l:libomp.so.5"]
    _pipe(["clang-22", "-x", "ir", "-", *flags, "-o", str(path)], text)
    return ctypes.CDLL(str(path))


def _align(array: _Array) -> _Array:
    """A copy that starts on a cache line, as the runner's arrays do."""
    room = np.empty(array.size + 16, np.float32)
    copy = room[-room.ctypes.data % 64 // 4 :][: array.size].reshape(array.shape)
    copy[...] = array
    return copy


def _time(library: ctypes.CDLL, inputs: list[_Array], expected: _Array, ms: int) -> float:
    """The median of a call in microseconds. As in the runner, calls share their buffers."""
    arrays = [_align(array) for array in [*inputs, np.zeros_like(expected)]]
    descriptors = [
        np.array([a.ctypes.data, a.ctypes.data, 0, *a.shape, *(s // 4 for s in a.strides)])
        for a in arrays
    ]
    pointers = [ctypes.c_void_p(descriptor.ctypes.data) for descriptor in descriptors]
    call = library["_mlir_ciface_main"]
    call(*pointers)
    if not np.array_equal(arrays[-1], expected):
        raise RuntimeError("the result differs from the runner's")
    samples: list[float] = []
    end = time.perf_counter() + ms / 1e3
    while (start := time.perf_counter()) < end or len(samples) < 5:
        call(*pointers)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6


def _compare(case: Case, options: argparse.Namespace, folder: Path) -> tuple[float, float]:
    text, inputs = _make_program(case, options.constant)
    (folder / "case.mlir").write_text(text)
    command = [str(_TOOLS / "convnd-runner"), str(folder / "case.mlir"), "--bench", "--json"]
    command += [f"--bench-ms={options.ms}", f"--output={folder}/y.npy", "--tuning-db="]
    for index, array in enumerate(inputs):
        np.save(folder / f"{index}.npy", array)
        command.append(f"--input={folder}/{index}.npy")
    library = _build(text, folder / "case.so")
    theirs, ours = [], []
    for _ in range(options.rounds):
        theirs.append(json.loads(_pipe(command))["median_us"])
        ours.append(_time(library, inputs, np.load(folder / "y.npy"), options.ms))
        # OpenMP's threads spin this long before they leave the cores to the runner.
        time.sleep(0.2)
    return min(theirs), min(ours)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.lowered", description=__doc__)
    add = parser.add_argument
    add("--name", type=re.compile, default="", metavar="REGEX", help="keep layers that match")
    add("--layout", nargs="+", choices=LAYOUTS, default=["last"])
    add("--constant", action="store_true", help="the filter is a constant, not an argument")
    add("--ms", type=int, default=100, help="timing budget of each side in each round")
    add("--rounds", type=int, default=2, help="the sides alternate, and each keeps its best")
    options = parser.parse_args()
    ratios = []
    for case in read_cases(_HERE / "layers.json", "cpu", options.layout, "f32", ["forward"]):
        if options.name.search(case.name):
            with tempfile.TemporaryDirectory() as folder:
                runner, lowered = _compare(case, options, Path(folder))
            ratios.append(lowered / runner)
            times = f"runner {runner:9.1f} us  lowered {lowered:9.1f} us"
            print(f"{case.name:44} {case.layout:6}{times}  {ratios[-1]:.2f}", flush=True)
    if not ratios:
        parser.error("no layer matches")
    print(f"lowered / runner: {statistics.geometric_mean(ratios):.2f}, at worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
