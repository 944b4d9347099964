# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Arrays that stay on a device between calls."""

import math
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._elements import BY_CODE, BY_MLIR, Element
from ._kinds import KINDS, NUMPY, Allocator, Kind, view_on_host
from ._layout import DEVICES, Device, Order, Shape, View, dense_strides, find_target, row_major

_devices: dict[str, object] = {}
_lock = threading.Lock()


def get_device(target: str) -> Device:
    if not isinstance(target, str) or target not in DEVICES:
        raise ValueError(f"target must be one of {', '.join(DEVICES)}, not {target!r}")
    return DEVICES[target]


def open_device(target: str) -> object:
    """A process has one of each, so that any function can use any array."""
    with _lock:
        if target not in _devices:
            _devices[target] = _native.open_device(target)
        return _devices[target]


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
        self._element, self._target = BY_MLIR[element_type], target
        self._size = math.prod(shape) * self._element.size
        self._device = open_device(target)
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
        return self._target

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

    def _download(self, address: int) -> None:
        _native.download(self._device, address, self._address, self._size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.numpy(), self._target)

    def __repr__(self) -> str:
        return f"DeviceArray({self.shape}, {self.element_type!r}, {self._target!r})"


def upload(view: View, target: str) -> DeviceArray:
    address, (_, code, shape, _, _), _ = view
    array = DeviceArray(shape, BY_CODE[code].mlir, target)
    _native.upload(array._device, array._address, address, array._size)
    return array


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
            array = DeviceArray(shape, element.mlir, str(find_target(device)))
            return array, array._address

        return allocate

    def begin_writing(self, array: Any) -> bool:
        return True


DEVICE_ARRAYS = KINDS[DeviceArray] = _DeviceKind()
