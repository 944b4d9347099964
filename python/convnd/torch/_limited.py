# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A traced model under a memory limit: one region, which never falls back to PyTorch."""

from collections.abc import Iterable
from typing import Any

from torch.fx import GraphModule

from ._compiled import Compiled, Settings, lower
from ._expand import Expander
from ._partition import REQUIRED
from ._program import Program
from ._region import Region, describe_arguments, show_in_profiles
from ._standalone import make_standalone


class _LimitedRegion(Region):
    def __call__(self, *arguments: Any) -> Any:
        key = describe_arguments(arguments)
        with self.lock:
            if not isinstance(compiled := self.sizes.get(key), Compiled):
                lowered = lower(self.module, arguments, takes_any_size=False)
                compiled = Compiled(lowered, arguments, self.frozen, self.settings, self.name)
                self.sizes[key] = compiled
        with show_in_profiles(self.name):
            if (results := compiled(arguments)) is None:
                raise RuntimeError("new weights need a call outside the capture of a CUDA graph")
            return results


class Limited(Program):
    region_type = _LimitedRegion

    def __init__(self, module: GraphModule, frozen: Iterable[int], settings: Settings) -> None:
        for node in make_standalone(module, "a model under a memory limit"):
            node.meta[REQUIRED] = True
        super().__init__(module, Expander(), frozen, settings, is_training=False)
