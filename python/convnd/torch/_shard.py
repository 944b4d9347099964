# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs one process's stages of `--convnd-shard`, and exchanges tensors between them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, distributed

from .._function import transform
from .._layout import Order
from ._standalone import Launcher, read_attribute


class Shard:
    """Called like a `Launcher`, by every process of the group and with the same arguments."""

    def __init__(
        self,
        text: str,
        device: torch.device,
        weights: dict[int, Tensor],
        orders: dict[int, Order],
        group: Any,
        axis: int | None,
        **options: Any,
    ) -> None:
        """`axis` is a dimension of the first argument, as the function stores it."""
        self._group, self._device = group, device
        rank, ranks = distributed.get_rank(group), distributed.get_world_size(group)
        chosen = "" if axis is None else f" axis={axis}"
        shard = f"convnd-shard{{ranks={ranks} rank={rank}{chosen}}}"
        text = transform(text, f"convnd-canonicalize,cse,{shard}")
        self._stages = read_attribute(text, "convnd.stage")

        def select(by_slot: dict[int, Any], reads: list[int]) -> dict[int, Any]:
            return {i: by_slot[slot] for i, slot in enumerate(reads) if slot in by_slot}

        self.launchers = [
            Launcher(
                text,
                device,
                select(weights, stage["reads"]),
                select(orders, stage["reads"]),
                entry=f"main_{number}",
                **options,
            )
            for number, stage in enumerate(self._stages)
        ]
        self._last_uses = {
            slot: number
            for number, stage in enumerate(self._stages)
            for slot in stage["reads"] + stage["writes"] + [slot for slot, _ in stage["sends"]]
        }

    def _exchange(self, sends: list[tuple[Tensor, int]], receives: list[tuple[Tensor, int]]) -> None:
        # Every backend can move bytes.
        operations = [
            distributed.P2POp(
                operation, tensor.view(-1).view(torch.uint8), group=self._group, group_peer=peer
            )
            for operation, messages in [(distributed.isend, sends), (distributed.irecv, receives)]
            for tensor, peer in messages
        ]
        for work in distributed.batch_isend_irecv(operations) if operations else ():
            work.wait()

    def __call__(self, arguments: Sequence[Tensor]) -> list[Tensor]:
        slots, sends = dict(enumerate(arguments)), list[tuple[Tensor, int]]()
        for number, (stage, launcher) in enumerate(zip(self._stages, self.launchers, strict=True)):
            for slot, _ in stage["receives"]:
                slots[slot] = launcher.make_zeros(stage["reads"].index(slot), self._device)
            self._exchange(sends, [(slots[slot], peer) for slot, peer in stage["receives"]])
            results = launcher([slots[slot] for slot in stage["reads"]])
            # The last stage gives the function's results, which have no slots.
            slots |= zip(stage["writes"], results, strict=False)
            sends = [(slots[slot], peer) for slot, peer in stage["sends"]]
            slots = {slot: x for slot, x in slots.items() if self._last_uses.get(slot, 0) > number}
        return results
