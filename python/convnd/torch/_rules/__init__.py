# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""How each ATen op is built from convnd._graph."""

from . import convolutions, elementwise, layers, shapes  # noqa: F401
from .registry import CONVOLUTIONS, RULES

__all__ = ["CONVOLUTIONS", "RULES"]
