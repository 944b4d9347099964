# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""PyTorch's tensors, allocator and streams."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad, profiler
from torch.compiler import is_compiling
from torch.utils.dlpack import to_dlpack

from .. import _native
from .._elements import Element
from .._kinds import Action, Allocator, Kind
from .._layout import Device, Order, Shape, View, dense_strides, is_host

_GPUS = (2, 10)
_PLAIN = (torch.Tensor, torch.nn.Parameter)

# Every call asks these, so they are looked up once.
_is_autocasting = torch._C._is_any_autocast_enabled
_is_in_torch_func = torch._C._are_functorch_transforms_active
_is_tracing = torch._C._is_tracing
_count_modes = torch._C._len_torch_dispatch_stack

# The public way builds a Stream object, which takes microseconds.
_get_stream: Callable[[int], int] = getattr(
    torch._C,
    "_cuda_getCurrentRawStream",
    lambda index: torch.cuda.current_stream(index).cuda_stream,
)


@functools.cache
def _to_torch(device: Device) -> torch.device:
    return torch.device("cpu") if is_host(device) else torch.device("cuda", device[1])


def is_transforming() -> bool:
    """Whether this call is under torch.func or forward-mode differentiation."""
    return forward_ad._current_level >= 0 or _is_in_torch_func()


def is_capturing() -> bool:
    """Whether a CUDA graph records this call."""
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def is_observed(x: torch.Tensor) -> bool:
    """Whether a tracer, a mode, a subclass or the profiler may want to see an op on `x`."""
    return bool(
        is_compiling()
        or type(x) not in _PLAIN
        or x.is_meta
        or _count_modes()
        or _is_tracing()
        or profiler._is_profiler_enabled
        or is_transforming()
    )


def is_recorded(x: Any, w: Any, bias: Any) -> bool:
    return bool(
        (x.requires_grad or getattr(w, "requires_grad", 0) or getattr(bias, "requires_grad", 0))
        and torch.is_grad_enabled()
    )


def read_bytes(tensor: torch.Tensor) -> bytes:
    """Its elements in row-major order."""
    dense = torch.empty(tensor.numel(), dtype=tensor.dtype)
    dense.view(tensor.shape).copy_(tensor.detach())
    return dense.view(torch.uint8).numpy().tobytes() if dense.numel() else b""


class TorchKind(Kind):
    def view(self, array: torch.Tensor) -> View:
        # Tensor.__dlpack__ is slower, and refuses parameters.
        return _native.view(to_dlpack(array.resolve_neg() if array.is_neg() else array))

    def get_allocator(
        self, device: Device, element: Element, shape: Shape, order: Order
    ) -> Allocator:
        strides = dense_strides(shape, order)
        like = torch.empty(0, dtype=getattr(torch, element.name), device=_to_torch(device))

        def allocate() -> tuple[Any, int]:
            tensor = like.new_empty_strided(shape, strides)
            return tensor, tensor.data_ptr()

        return allocate

    def copy(self, array: torch.Tensor, order: Order) -> View:
        return super().copy(array.detach(), order)

    def begin_writing(self, array: torch.Tensor) -> bool:
        torch.autograd.graph.increment_version(array)
        return not array.is_neg()

    def intercept(self, x: Any, w: Any, bias: Any, arguments: tuple[Any, ...]) -> Any:
        if not (is_observed(x) or _is_autocasting() or is_recorded(x, w, bias)):
            return None
        from ._autograd import convolve

        return convolve(x, w, bias, arguments)

    def select(self, device: Device) -> contextlib.AbstractContextManager[object]:
        return torch.cuda.device(device[1]) if device[0] in _GPUS else contextlib.nullcontext()

    def is_capturing(self, device: Device) -> bool:
        return device[0] in _GPUS and torch.cuda.is_current_stream_capturing()

    def launch(
        self,
        action: Action,
        device: Device,
        session: object,
        extents: bytes,
        addresses: list[int],
        size: int,
    ) -> None:
        if device[0] not in _GPUS:
            # On a new thread, this is what applies torch.set_num_threads.
            torch.get_num_threads()
            return Kind.launch(self, action, device, session, extents, addresses, size)
        if device[1] != torch._C._cuda_getDevice():
            with self.select(device):
                return self.launch(action, device, session, extents, addresses, size)
        # PyTorch's allocator orders the reuse of memory by stream, and knows about graphs.
        workspace = torch.empty(size, dtype=torch.uint8, device=_to_torch(device)) if size else None
        address = 0 if workspace is None else workspace.data_ptr()
        action(session, extents, addresses, _get_stream(device[1]), address, size)


TORCH = TorchKind()
