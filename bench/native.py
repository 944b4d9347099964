# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Builds and runs the benchmark's C++ programs: the oneDNN peer and the FMA peak."""

import os
import shutil
import subprocess
from dataclasses import astuple
from pathlib import Path

from .cases import Case

_SOURCES = Path(__file__).parent
_BUILD = _SOURCES.parent / "build" / "bench"
_ONEDNN_DTYPES = ("f32", "f16", "bf16", "i8", "u8")


def _run(command: list[str], threads: int = 1) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"{Path(command[0]).name}: {done.stderr.strip()}")
    return done.stdout


def _build(name: str, flags: list[str]) -> Path:
    source, program = _SOURCES / f"{name}.cpp", _BUILD / name
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        _BUILD.mkdir(parents=True, exist_ok=True)
        compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O2"]
        _run([*compiler, str(source), "-o", str(program), *flags])
    return program


def _find_onednn(prefix: Path | None) -> Path:
    if prefix is None:
        prefix = _BUILD / "onednn"
        if not prefix.exists() and shutil.which("micromamba"):
            print(f"Installing conda-forge's onednn in {prefix}")
            options = ["-y", "-c", "conda-forge", "-p", str(prefix)]
            _run(["micromamba", "create", *options, "onednn=3"])
    if not (prefix / "include" / "dnnl.hpp").exists():
        raise RuntimeError(
            f"no oneDNN in {prefix}: install conda-forge's onednn and name its "
            "prefix with --onednn, or pass --peers torch"
        )
    return prefix.resolve()


def build_onednn_peer(prefix: Path | None) -> Path:
    prefix = _find_onednn(prefix)
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ldnnl"]
    return _build("OneDNNPeer", [f"-I{prefix}/include", *libraries])


def onednn_us(program: Path, case: Case, threads: int, seconds: float) -> float | None:
    """The median time of a call, or None where oneDNN has no such convolution."""
    if case.dtype not in _ONEDNN_DTYPES or not 1 <= len(case.axes) <= 3:
        return None
    words = [seconds, case.computes, case.layout, case.dtype]
    words += [case.n, case.c, case.k, case.groups]
    words += [number for axis in case.axes for number in astuple(axis)]
    output = _run([str(program), *map(str, words)], threads)
    return float(output) if output else None


def fma_peak_gflops(threads: int) -> float:
    program = _build("FMAPeak", ["-march=native", "-ffp-contract=fast", "-pthread"])
    return float(_run([str(program), str(threads)]))
