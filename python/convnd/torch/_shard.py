# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs one process's stages of `--convnd-shard`, and exchanges tensors between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, distributed
from torch.fx import GraphModule

from .._function import transform
from .._layout import Order
from ._compiled import Settings
from ._standalone import Launcher, Standalone, find_frozen, make_zeros, read_attribute


class Sharding(NamedTuple):
    group: Any
    axis: int | None


class Shard:
    """Called like a `Launcher`, by every process of the group and with the same arguments."""

    def __init__(
        self,
        text: str,
        device: torch.device,
        weights: dict[int, Tensor],
        orders: dict[int, Order],
        sharding: Sharding,
        **options: Any,
    ) -> None:
        """The axis is a dimension of the first argument, as the function stores it."""
        group, axis = sharding
        self._group, self._device = group, device
        rank, ranks = distributed.get_rank(group), distributed.get_world_size(group)
        if rank < 0:
            raise ValueError("this process is not in the group")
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

    def _exchange(
        self, sends: list[tuple[Tensor, int]], receives: list[tuple[Tensor, int]]
    ) -> None:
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
                port = launcher.function.inputs[stage["reads"].index(slot)]
                slots[slot] = make_zeros(port, self._device)
            self._exchange(sends, [(slots[slot], peer) for slot, peer in stage["receives"]])
            results = launcher([slots[slot] for slot in stage["reads"]])
            # The last stage gives the function's results, which have no slots.
            slots |= zip(stage["writes"], results, strict=False)
            sends = [(slots[slot], peer) for slot, peer in stage["sends"]]
            slots = {slot: x for slot, x in slots.items() if self._last_uses.get(slot, 0) > number}
        return results


class Sharded:
    """Runs one of AOTAutograd's graphs, whose inputs are `weights` and then `inputs`."""

    # AOTAutograd then passes the arguments as one list.
    _boxed_call = True

    def __init__(
        self,
        module: GraphModule,
        weights: Sequence[Tensor],
        inputs: Sequence[Tensor],
        freeze: bool,
        settings: Settings,
        sharding: Sharding,
    ) -> None:
        from torch._subclasses.fake_tensor import unset_fake_temporarily

        if not inputs:
            raise TypeError("a sharded model needs a tensor among its inputs")
        self._program = program = Standalone(module, len(weights), "a sharded model")
        self._count, axis = len(weights), sharding.axis
        if axis is not None:
            if not -inputs[0].ndim <= axis < inputs[0].ndim:
                raise ValueError(f"axis is {axis}, but the first input has rank {inputs[0].ndim}")
            axis = program.orders[0].index(axis % inputs[0].ndim)
        with unset_fake_temporarily():
            frozen = find_frozen(weights if freeze else [], len(inputs))
            self._shard = Shard(
                program.lower(frozen),
                inputs[0].device,
                frozen,
                dict(enumerate(program.orders)),
                Sharding(sharding.group, axis),
                fast_math=settings.fast_math,
                memory_limit=settings.memory_limit,
            )

    @property
    def workspace_bytes(self) -> int:
        return max(launcher.function.workspace_bytes for launcher in self._shard.launchers)

    def __call__(self, arguments: list[Tensor]) -> list[Any]:
        weights, inputs = arguments[: self._count], arguments[self._count :]
        return self._program.get_outputs(self._shard([*inputs, *weights, *self._program.draw()]))
