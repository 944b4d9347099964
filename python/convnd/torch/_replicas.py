# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Sums gradients over the processes of a torch.distributed group."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from .. import _state
from .._device import DeviceArray, to_device
from .._elements import BY_MLIR

# In elements; enough for the kernels' widest access.
_ALIGNMENT = 16


def _as_tensor(parameter: Any) -> torch.Tensor:
    if isinstance(parameter, torch.Tensor):
        return parameter.detach()
    if not isinstance(parameter, DeviceArray):
        parameter = to_device(parameter, "cpu")
    dtype = getattr(torch, BY_MLIR[parameter.element_type].name)
    tensor = torch.empty(parameter.shape, dtype=dtype)
    parameter._download(tensor.data_ptr())
    return tensor


class Replicas:
    """`gradients` are views of one buffer for each element type, so a sum is one message."""

    def __init__(self, group: Any, parameters: Sequence[Any]) -> None:
        if not dist.is_initialized() or not isinstance(group, dist.ProcessGroup):
            raise TypeError("group must be a process group, such as torch.distributed.group.WORLD")
        self._group, self.count = group, dist.get_world_size(group)
        tensors = [_as_tensor(parameter) for parameter in parameters]
        ends: dict[torch.dtype, int] = {}
        starts = []
        for tensor in tensors:
            starts.append(ends.get(tensor.dtype, 0))
            ends[tensor.dtype] = starts[-1] + math.ceil(tensor.numel() / _ALIGNMENT) * _ALIGNMENT
        self._buffers = {
            dtype: torch.zeros(end, dtype=dtype, device=tensors[0].device)
            for dtype, end in ends.items()
        }
        self.gradients: list[Any] = [
            self._buffers[tensor.dtype][start : start + tensor.numel()].view(tensor.shape)
            for tensor, start in zip(tensors, starts, strict=True)
        ]

        for view, tensor in zip(self.gradients, tensors, strict=True):
            view.copy_(tensor)
        for buffer in self._buffers.values():
            dist.broadcast(buffer, dist.get_global_rank(group, 0), group)
        for parameter, view in zip(parameters, self.gradients, strict=True):
            _state.assign(parameter, view)

    def add_up(self) -> None:
        for buffer in self._buffers.values():
            dist.all_reduce(buffer, group=self._group)
