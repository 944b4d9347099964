# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The package's logger, and the line that a long compilation or tuning shows on a terminal."""

import contextlib
import functools
import logging
import math
import shutil
import sys
import time
from collections.abc import Iterator

from . import _native

log = logging.getLogger("convnd")

_QUIET_SECONDS = 1.0
_CLEAR = "\r\x1b[K"
_UNITS = {"compiling": "kernels", "tuning": "layers"}


class _Line:
    text = ""
    # Of the calls that have followed each other closely, as those for a model's regions do.
    start = end = -math.inf


def _write(text: str) -> None:
    if text != _Line.text:
        print(_CLEAR + text, end="", file=sys.stderr, flush=True)
        _Line.text = text


def _show(name: str, task: str, done: int, total: int) -> None:
    _Line.end = time.monotonic()
    if (seconds := _Line.end - _Line.start) > _QUIET_SECONDS:
        count = f" {done}/{total} {_UNITS[task]}," * bool(total)
        text = f"ConvNd is {task}:{count} {seconds:.0f} s ({name})"
        _write(text[: shutil.get_terminal_size().columns - 1])


@contextlib.contextmanager
def follow(name: str) -> Iterator[None]:
    """Surrounds a call of the compiler."""
    if not getattr(sys.stderr, "isatty", bool)():
        yield
        return
    if (now := time.monotonic()) - _Line.end > _QUIET_SECONDS:
        _Line.start = now
    _native.set_progress_hook(functools.partial(_show, name))
    try:
        yield
    finally:
        _native.set_progress_hook(None)
        _Line.end = time.monotonic()
        _write("")
