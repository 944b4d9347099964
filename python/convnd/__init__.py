# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions of any rank, and whole MLIR functions, compiled for CPUs and GPUs."""

from . import _native, optim, training
from ._archive import load
from ._conv import conv, conv_transpose
from ._device import DeviceArray, to_device
from ._explain import Explanation, explain
from ._function import Function, compile, transform
from ._linking import get_c_flags
from ._session import CompileError, Port
from ._tune import Tuning, tune

__version__ = _native.version

__all__ = [
    "CompileError",
    "DeviceArray",
    "Explanation",
    "Function",
    "Port",
    "Tuning",
    "compile",
    "conv",
    "conv_transpose",
    "explain",
    "get_c_flags",
    "load",
    "optim",
    "to_device",
    "training",
    "transform",
    "tune",
]
