# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A traced model under a memory limit, or shared among processes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor
from torch.fx import GraphModule

from ._shard import Shard
from ._standalone import Launcher, Standalone, find_frozen


class Limits(NamedTuple):
    memory_limit: int | None = None
    group: Any = None
    axis: int | None = None


class Limited:
    """Runs one of AOTAutograd's graphs, whose inputs are `weights` and then `inputs`."""

    # AOTAutograd then passes the arguments as one list.
    _boxed_call = True

    def __init__(
        self,
        module: GraphModule,
        weights: Sequence[Tensor],
        inputs: Sequence[Tensor],
        limits: Limits,
        freeze: bool,
        fast_math: bool,
    ) -> None:
        from torch._subclasses.fake_tensor import unset_fake_temporarily

        limit, group, axis = limits
        if not inputs:
            raise TypeError("memory_limit and group need a tensor among the inputs")
        purpose = "a model under a memory limit" if group is None else "a sharded model"
        self._program = program = Standalone(module, len(weights), purpose)
        self._count = len(weights)
        if axis is not None:
            if not -inputs[0].ndim <= axis < inputs[0].ndim:
                raise ValueError(f"axis is {axis}, but the first input has rank {inputs[0].ndim}")
            axis = program.orders[0].index(axis % inputs[0].ndim)
        self._run: Launcher | Shard
        with unset_fake_temporarily():
            frozen = find_frozen(weights if freeze else [], len(inputs))
            parts = program.lower(frozen), inputs[0].device, frozen, dict(enumerate(program.orders))
            if group is None:
                self._run = Launcher(*parts, fast_math=fast_math, memory_limit=limit)
            else:
                self._run = Shard(*parts, group, axis, fast_math=fast_math, memory_limit=limit)

    @property
    def workspace_bytes(self) -> int:
        launchers = self._run.launchers if isinstance(self._run, Shard) else [self._run]
        return max(launcher.function.workspace_bytes for launcher in launchers)

    def __call__(self, arguments: list[Tensor]) -> list[Any]:
        weights, inputs = arguments[: self._count], arguments[self._count :]
        return self._program.get_outputs(self._run([*inputs, *weights, *self._program.draw()]))
