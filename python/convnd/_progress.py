# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The package's logger, and the line that a long compilation or tuning shows on a terminal."""

import contextlib
import logging
import shutil
import sys
import threading
import time
from collections.abc import Iterator

from . import _native

log = logging.getLogger("convnd")

_QUIET_SECONDS = 1.0
_CLEAR = "\r\x1b[K"
_UNITS = {"compiling": "kernels", "tuning": "layers"}


class _Line(threading.local):
    # It is empty while nothing is followed.
    name = ""
    start = 0.0
    text = ""


_line = _Line()


def _write(text: str) -> None:
    if text != _line.text:
        print(_CLEAR + text, end="", file=sys.stderr, flush=True)
        _line.text = text


def _show(task: str, done: int, total: int) -> None:
    seconds = time.monotonic() - _line.start
    if _line.name and seconds > _QUIET_SECONDS:
        count = f" {done}/{total} {_UNITS[task]}," * bool(total)
        text = f"ConvNd is {task}:{count} {seconds:.0f} s ({_line.name})"
        _write(text[: shutil.get_terminal_size().columns - 1])


@contextlib.contextmanager
def follow(name: str) -> Iterator[None]:
    """Surrounds a call of the compiler. Only one on the main thread reports its progress."""
    if getattr(sys.stderr, "isatty", bool)():
        _line.name, _line.start = name, time.monotonic()
    try:
        yield
    finally:
        _line.name = ""
        _write("")


_native.set_progress_hook(_show)
