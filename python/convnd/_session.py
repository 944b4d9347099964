# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A compiled function on raw addresses, which the rest of the package builds on."""

import array
import itertools
import json
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._database import find_database
from ._device import open_device
from ._layout import Device, Shape, name_device
from ._progress import follow, log

# Part of the remark about an op that the target cannot compile.
INTERPRETED = "runs on the interpreter"


class CompileError(ValueError):
    """MLIR that is not valid, or that the target cannot compile."""


@dataclass(frozen=True)
class Port:
    """An argument or a result of a function. An extent that is known only at run time is None."""

    element_type: str
    shape: tuple[int | None, ...]
    # For a result, the index of the argument in which it is stored.
    overwrites: int | None = None
    _is_on_host: bool = field(default=False, repr=False, compare=False)

    def __str__(self) -> str:
        extents = "".join("?x" if extent is None else f"{extent}x" for extent in self.shape)
        return f"tensor<{extents}{self.element_type}>"


def pack_extents(shapes: Iterable[Shape]) -> bytes:
    return array.array("q", itertools.chain.from_iterable(shapes)).tobytes()


def _make_request(
    source: bytes, device: Device, options: Iterable[str]
) -> tuple[bytes, tuple[str, ...], object]:
    # Only Vulkan's addresses belong to one opening of the device. Elsewhere a session
    # opens its own, and so does not take turns with the others.
    target, database = name_device(device), find_database()
    flags = f"target={target}", *[f"tuning-db={database}"] * bool(database), *options
    return source, flags, open_device(device) if target == "vulkan" else None


def report(source: bytes, device: Device, flags: Iterable[str], name: str) -> Any:
    """Does what convnd-runner does with these flags, and gives its JSON."""
    with follow(name):
        return json.loads(_native.report(*_make_request(source, device, flags), False)[0][1])


def check_program(program: bytes, device: Device, options: Iterable[str] = ()) -> None:
    """Raises unless `device` can run what `_native.save` gave."""
    _native.restore(*_make_request(program, device, options), False)


class Session:
    def __init__(
        self,
        source: bytes,
        device: Device,
        options: Iterable[str] = (),
        trace: bool = False,
        name: str = "a convolution",
        program: bytes | None = None,
    ) -> None:
        """With `program`, which `_native.save` gave, nothing is compiled."""
        create = _native.restore if program else _native.compile
        request, start = _make_request(program or source, device, options), time.monotonic()
        try:
            with follow(name):
                self.handle, remarks, self.stages = create(*request, trace)
        except RuntimeError as error:
            if str(error).startswith("cannot compile"):
                raise CompileError(str(error)) from None
            raise
        verb, seconds = "loaded" if program else "compiled", time.monotonic() - start
        log.info("%s %s for %s in %.2f s", verb, name, name_device(device), seconds)
        # The schedules that it took from the database, by key.
        self.tuned = dict(_native.list_tuned(self.handle))
        self.remarks = tuple(f"{place}: {remark}" for place, remark in remarks)
        for remark in self.remarks:
            log.debug("%s", remark)
            if INTERPRETED in remark:
                warnings.warn(f"ConvNd falls back, slowly: {remark}", RuntimeWarning, stacklevel=4)
        self.inputs, self.results = (
            tuple(
                Port(
                    element,
                    tuple(None if extent < 0 else extent for extent in shape),
                    None if overwrites < 0 else overwrites,
                    is_on_host,
                )
                for element, shape, overwrites, is_on_host in ports
            )
            for ports in _native.get_signature(self.handle)
        )

    def measure(self, shapes: list[Shape], addresses: list[int]) -> tuple[tuple[Shape, ...], int]:
        """Gives the shapes of the results, and the bytes of the workspace, for these inputs."""
        try:
            return _native.measure(self.handle, pack_extents(shapes), addresses)
        except RuntimeError as error:
            raise ValueError(str(error)) from None
