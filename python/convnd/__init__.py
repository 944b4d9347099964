# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Convolutions of any rank, and whole MLIR functions, compiled for CPUs and GPUs."""

from . import optim, training
from ._conv import conv, conv_transpose
from ._device import DeviceArray, to_device
from ._function import Function, compile, transform
from ._session import CompileError, Port

__all__ = [
    "CompileError",
    "DeviceArray",
    "Function",
    "Port",
    "compile",
    "conv",
    "conv_transpose",
    "optim",
    "to_device",
    "training",
    "transform",
]
