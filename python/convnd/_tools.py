# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The commands that the wheel puts on the path. Their programs lie beside its library."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores it, which the program would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name(name), [name, *sys.argv[1:]])


def opt() -> NoReturn:
    _become("convnd-opt")


def runner() -> NoReturn:
    _become("convnd-runner")
