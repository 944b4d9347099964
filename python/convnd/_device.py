# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Arrays that stay on a device between calls."""

import math
import re
import sys
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._elements import BY_CODE, BY_MLIR, Element
from ._fork import Lock
from ._kinds import KINDS, NUMPY, Allocator, Kind, view_on_host
from ._layout import (
    DEVICES,
    HOST,
    Device,
    Order,
    Shape,
    View,
    dense_strides,
    find_target,
    is_host,
    name_device,
    row_major,
)

_devices: dict[Device, object] = {}
_lock = Lock()


def get_device(target: str) -> Device:
    """A GPU has a number, as in "cuda:1". Without one it is this thread's current GPU."""
    if isinstance(target, str) and (match := re.fullmatch("(cuda|hip)(?::([0-9]+))?", target)):
        torch = sys.modules.get("torch")
        if match[2]:
            number = int(match[2])
        elif torch and torch.cuda.is_initialized():
            number = torch.cuda.current_device()
        else:
            number = _native.get_current_device(target)
        return DEVICES[match[1]][0], number
    if not isinstance(target, str) or target not in DEVICES:
        raise ValueError(
            f"target must be one of {', '.join(DEVICES)}, or a GPU as in cuda:1, not {target!r}"
        )
    return DEVICES[target]


def open_device(device: Device) -> object:
    """A process opens each once, so that any function on it can use any array there."""
    with _lock:
        if device not in _devices:
            _devices[device] = _native.open_device(name_device(device))
        return _devices[device]


class DeviceArray:
    """A row-major array in the memory of a target. It starts with arbitrary contents."""

    def __init__(self, shape: Sequence[int], element_type: str, target: str) -> None:
        device = get_device(target)
        if element_type not in BY_MLIR:
            raise ValueError(
                f"element_type must be one of {', '.join(BY_MLIR)}, not {element_type!r}"
            )
        shape = tuple(int(extent) for extent in shape)
        if any(extent < 0 for extent in shape):
            raise ValueError(f"shape must not be negative, but is {shape}")
        self._element = BY_MLIR[element_type]
        self._size = math.prod(shape) * self._element.size
        self._device = open_device(device)
        self._address = _native.allocate(self._device, self._size)
        weakref.finalize(self, _native.free, self._device, self._address)
        strides = dense_strides(shape, row_major(len(shape)))
        self._layout = (device, self._element.code, shape, strides, 0)

    @property
    def shape(self) -> Shape:
        return self._layout[2]

    @property
    def element_type(self) -> str:
        return self._element.mlir

    @property
    def target(self) -> str:
        return str(find_target(self._layout[0]))

    @property
    def device(self) -> str:
        """The target, with the number of a GPU."""
        return name_device(self._layout[0])

    def numpy(self) -> np.ndarray[Any, Any]:
        """Waits for the calls that are queued, and gives a copy."""
        array = np.empty(self.shape, self._element.to_numpy())
        self._download(NUMPY.view(array)[0])
        return array

    def copy_from(self, array: Any) -> None:
        """Takes the contents of an array on the host, of the same shape and type."""
        address, (_, code, shape, _, _), _owner = view_on_host(array, "array")
        if code != self._element.code:
            raise TypeError(f"array must hold {self._element.name}, not {BY_CODE[code].name}")
        if shape != self.shape:
            raise ValueError(f"array must have shape {self.shape}, not {shape}")
        _native.upload(self._device, self._address, address, self._size)

    def _upload(self, data: bytes) -> None:
        if len(data) != self._size:
            raise ValueError(f"{self!r} has {self._size} bytes, not {len(data)}")
        address = np.frombuffer(data, np.uint8).ctypes.data
        _native.upload(self._device, self._address, address, self._size)

    def _download(self, address: int) -> None:
        _native.download(self._device, address, self._address, self._size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.numpy(), self._name())

    def __repr__(self) -> str:
        return f"DeviceArray({self.shape}, {self.element_type!r}, {self._name()!r})"

    def _name(self) -> str:
        return self.device if self._layout[0][1] else self.target


def upload(view: View, target: str) -> DeviceArray:
    address, (_, code, shape, _, _), _ = view
    array = DeviceArray(shape, BY_CODE[code].mlir, target)
    _native.upload(array._device, array._address, address, array._size)
    return array


def read_view(view: View) -> bytes:
    """The bytes of a dense array, on any device."""
    address, (device, code, shape, _, _), _ = view
    copy = np.empty(math.prod(shape) * BY_CODE[code].size, np.uint8)
    opened = open_device(HOST if is_host(device) else device)
    _native.download(opened, copy.ctypes.data, address, copy.size)
    return copy.tobytes()


def to_device(array: Any, target: str) -> DeviceArray:
    """Copies an array from the host's memory to that of `target`."""
    return upload(
        view_on_host(array.numpy() if isinstance(array, DeviceArray) else array, "array"), target
    )


class _DeviceKind(Kind):
    def view(self, array: DeviceArray) -> View:
        return array._address, array._layout, array

    def get_allocator(
        self, device: Device, element: Element, shape: Shape, order: Order
    ) -> Allocator:
        if order != row_major(len(shape)):
            raise ValueError("an array of an unknown library must be row-major on a GPU")

        def allocate() -> tuple[Any, int]:
            array = DeviceArray(shape, element.mlir, name_device(device))
            return array, array._address

        return allocate

    def begin_writing(self, array: Any) -> bool:
        return True


DEVICE_ARRAYS = KINDS[DeviceArray] = _DeviceKind()
