# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Where an array lies, and what its strides say about the order of its dimensions."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

Shape = tuple[int, ...]
# Dimensions, from the outermost in memory.
Order = tuple[int, ...]
# DLPack's type of device, and its number.
Device = tuple[int, int]
# The device, the element's code, the shape, the strides in elements, and the address modulo 16.
# These are plain tuples since every call builds and hashes them.
Layout = tuple[Device, int, Shape, Shape, int]
# The address, the layout, and what keeps the memory alive.
View = tuple[int, Layout, Any]

HOST: Device = (1, 0)
# DLPack has no simulated devices, so those take the type that it keeps for extensions.
DEVICES = {
    "cpu": HOST,
    "cuda": (2, 0),
    "vulkan": (7, 0),
    "hip": (10, 0),
    "simulator": (12, 0),
    "interpreter": (12, 1),
}
_GPUS = {2: "cuda", 10: "hip"}


def find_target(device: Device) -> str | None:
    named = (target for target, known in DEVICES.items() if known == device)
    return _GPUS.get(device[0]) or next(named, None)


def name_device(device: Device) -> str:
    if device[0] in _GPUS:
        return f"{_GPUS[device[0]]}:{device[1]}"
    return find_target(device) or f"DLPack device {device}"


def is_host(device: Device) -> bool:
    """Memory that CUDA or ROCm has pinned is the host's too."""
    return device[0] in (1, 3, 11)


def row_major(rank: int) -> Order:
    return tuple(range(rank))


def channels_last(rank: int, channel: int = 1) -> Order:
    return (*range(channel), *range(channel + 1, rank), channel)


def invert(order: Order) -> Order:
    """The permutation that takes a stored array back to its own order."""
    return tuple(order.index(dim) for dim in range(len(order)))


def dense_strides(shape: Sequence[int], order: Order) -> Shape:
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = step
        step = step * max(shape[dim], 1)
    return tuple(strides)


def follows(shape: Sequence[int], strides: Sequence[int], order: Order) -> bool:
    """Whether strides fall in this order. Those that are never taken say nothing."""
    steps = [abs(strides[dim]) for dim in order if shape[dim] != 1 and strides[dim] != 0]
    return all(outer >= inner for outer, inner in zip(steps, steps[1:], strict=False))


def find_orders(shape: Sequence[int], strides: Sequence[int], channel: int = 1) -> list[Order]:
    """The orders that an array may be said to have, the usual ones first."""
    usual = [row_major(len(shape)), channels_last(len(shape), channel)]
    if any(extent == 0 for extent in shape):
        return usual
    found = [order for order in usual if follows(shape, strides, order)]
    return found or [tuple(sorted(usual[0], key=lambda d: (bool(shape[d] != 1), -abs(strides[d]))))]


def _is_aligned(layout: Layout, device: Device) -> bool:
    return not layout[4] % ((layout[1] & 0xFF) // 8 if device == HOST else 16)


def is_readable(layout: Layout, order: Order, device: Device) -> bool:
    """Whether a kernel on `device` that expects `order` can use the array as it is."""
    shape, strides = layout[2:4]
    if 0 in shape:
        return True
    if not _is_aligned(layout, device):
        return False
    wanted = dense_strides(shape, order)
    return all(n == 1 or have == want for n, have, want in zip(shape, strides, wanted, strict=True))


class Frame(NamedTuple):
    """A row-major array, of which one with gaps is a slice that starts at its first element.

    It has one more dimension, the last, of which the slice takes one element. Its end may lie
    outside the allocation.
    """

    shape: Shape
    steps: Shape


def find_frame(layout: Layout, order: Order, device: Device) -> Frame | None:
    """Gives None for strides that are not positive, or whose dimensions overlap or interleave."""
    if not _is_aligned(layout, device):
        return None
    shape, steps, outer = [], [], 0
    for extent, stride in ((layout[2][dim], layout[3][dim]) for dim in order):
        if extent == 1:
            shape.append(1)
            steps.append(1)
            continue
        if stride <= 0 or 0 < outer <= (extent - 1) * stride:
            return None
        pitch = math.gcd(outer, stride)
        shape.append(outer // pitch or extent)
        steps.append(stride // pitch)
        outer = pitch
    return Frame((*shape, outer or 1), (*steps, 1))
