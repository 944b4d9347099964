# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""What ConvNd needs of each array library: to read an array, make one, and queue work."""

import contextlib
import math
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._elements import BY_NAME, Element, get_element
from ._layout import (
    HOST,
    Device,
    Order,
    Shape,
    View,
    dense_strides,
    is_host,
    is_readable,
    row_major,
)

# Gives a new array and its address.
Allocator = Callable[[], tuple[Any, int]]
# _native.run or _native.prepare.
Action = Callable[[object, bytes, list[int], int, int, int], None]

WORKSPACE_ALIGNMENT = 256
_CACHE_LINE = 64


class TracedError(TypeError):
    """An array stands for a value in JAX's trace, and has no memory."""


def allocate_aligned(size: int, alignment: int) -> tuple[np.ndarray[Any, Any], int, int]:
    """Gives a block, and the offset and the address of `size` aligned bytes in it."""
    block = np.empty(size + alignment, np.uint8)
    address = _native.view(block.__dlpack__())[0]
    offset = -address % alignment
    return block, offset, address + offset


class _HostWorkspace(threading.local):
    """All calls of a thread share it, so it stays in the cache and costs memory once."""

    block: object = None
    address = size = 0


_workspace = _HostWorkspace()


class Kind:
    """NumPy's arrays. The other kinds change what differs for theirs."""

    def view(self, array: Any) -> View:
        try:
            return _native.view(array.__dlpack__(max_version=(1, 0)))
        except BufferError:
            pass
        element = BY_NAME.get(array.dtype.name)
        if element is None:
            return 0, (HOST, -1, array.shape, array.strides, 0), array
        if not array.dtype.isnative or any(step % element.size for step in array.strides):
            return self.view(array.astype(array.dtype.newbyteorder("=")))
        # NumPy does not export the types of ml_dtypes.
        bits = array.view(f"u{element.size}").__dlpack__(max_version=(1, 0))
        address, (device, _, shape, strides, misalignment), owner = _native.view(bits)
        return address, (device, element.code, shape, strides, misalignment), owner

    def get_allocator(
        self, device: Device, element: Element, shape: Shape, order: Order
    ) -> Allocator:
        dtype, size = element.to_numpy(), math.prod(shape) * element.size
        strides = tuple(step * element.size for step in dense_strides(shape, order))

        def allocate() -> tuple[Any, int]:
            block, offset, address = allocate_aligned(size, _CACHE_LINE)
            return np.ndarray(shape, dtype, block, offset, strides), address

        return allocate

    def finish(self, result: Any) -> Any:
        """Gives what the caller gets for an allocated array, once its kernels are queued."""
        return result

    def copy(self, array: Any, order: Order) -> View:
        """Makes a dense, aligned copy."""
        device, code, shape, _, _ = self.view(array)[1]
        copy, _ = self.get_allocator(device, get_element(code, "the array"), shape, order)()
        copy[...] = array
        return self.view(copy)

    def begin_writing(self, array: Any) -> bool:
        """Gives whether writing through `view` may change the array, and does."""
        flags = array.flags
        return bool(flags.writeable and flags.aligned and array.dtype.isnative)

    def intercept(self, x: Any, w: Any, bias: Any, arguments: tuple[Any, ...]) -> Any:
        """Gives the convolution if the library has to see it, and else None."""
        return None

    def select(self, device: Device) -> contextlib.AbstractContextManager[object]:
        """Makes `device` the library's current one, where it allocates and has its stream."""
        return contextlib.nullcontext()

    def is_capturing(self, device: Device) -> bool:
        return False

    def launch(
        self,
        action: Action,
        device: Device,
        session: object,
        extents: bytes,
        addresses: list[int],
        size: int,
    ) -> None:
        """Performs `action` on this library's stream, with a workspace of `size` bytes."""
        if not size or device != HOST:
            return action(session, extents, addresses, 0, 0, 0)
        workspace = _workspace
        if size > workspace.size:
            workspace.block, _, workspace.address = allocate_aligned(size, WORKSPACE_ALIGNMENT)
            workspace.size = size
        action(session, extents, addresses, 0, workspace.address, size)


NUMPY = Kind()
KINDS: dict[type, Kind] = {np.ndarray: NUMPY}


def find_kind(array: Any, argument: str) -> Kind:
    if kind := KINDS.get(type(array)):
        return kind
    if isinstance(array, np.ndarray):
        kind = NUMPY
    elif "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        from .torch._kind import TORCH

        kind = TORCH
    elif "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        from ._jax import JAX

        kind = JAX
    elif hasattr(array, "__dlpack__"):
        from ._foreign import get_foreign_kind

        kind = get_foreign_kind(array)
    else:
        raise TypeError(
            f"{argument} must be an array that supports DLPack, not {type(array).__name__}"
        )
    KINDS[type(array)] = kind
    return kind


def view_on_host(array: Any, argument: str) -> View:
    """Gives a view of a row-major array in the host's memory."""
    kind = find_kind(array, argument)
    view = kind.view(array)
    layout = view[1]
    get_element(layout[1], argument)
    if not is_host(layout[0]):
        raise ValueError(f"{argument} must be in the host's memory")
    order = row_major(len(layout[2]))
    return view if is_readable(layout, order, HOST) else kind.copy(array, order)
