# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Compiles the functions of a model, or takes their kernels from the file that it was saved to."""

import hashlib
import weakref
from collections.abc import Mapping
from typing import Any

import onnx

from .. import _native
from .._device import get_device
from .._function import Function, spell_options
from .._session import check_program
from ._importer import op_name
from ._reading import plain
from ._survey import CONVOLUTIONS


def _hash(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


def name_region(model: onnx.ModelProto) -> str:
    """Its first and last convolution, without the op that an exporter puts after the module."""
    nodes = [node for node in model.graph.node if op_name(node) in CONVOLUTIONS]
    ends = (plain(node.name or node.output[0]) for node in nodes[:1] + nodes[-1:])
    return " to ".join(dict.fromkeys(e.rpartition("/")[0].strip("/") or e for e in ends)) or "main"


class Builder:
    """One serves all the regions and variants of a model."""

    def __init__(
        self,
        target: str,
        chip: str | None,
        fast_math: bool,
        programs: Mapping[str, bytes] | None = None,
    ) -> None:
        """`programs` is what `list_programs` gave. Raises if they are for another chip."""
        self.target, self.chip, self.fast_math = target, chip, fast_math
        self._options = spell_options(chip=chip, fast_math=fast_math)
        self._programs = dict(programs or {})
        self._functions: weakref.WeakSet[Function] = weakref.WeakSet()
        if self._programs:
            check_program(next(iter(self._programs.values())), get_device(target), self._options)

    def __call__(self, text: str, constants: Mapping[int, Any], name: str) -> Function:
        source = text.encode()
        program = self._programs.get(_hash(source))
        function = Function(source, self.target, self._options, constants, name, program)
        self._functions.add(function)
        return function

    def list_programs(self) -> dict[str, bytes]:
        """The kernels of each function, by the hash of its source. They hold no weights."""
        kept = (function for function in [*self._functions] if function._is_saveable)
        return self._programs | {_hash(f._source): _native.save(f._session.handle) for f in kept}
