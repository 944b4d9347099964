# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The walk by which each front end grows its regions from the convolutions."""

from collections.abc import Callable, Container, Iterable
from typing import TypeVar

_T = TypeVar("_T")


def reach(
    seeds: Iterable[_T], within: Container[_T], step: Callable[[_T], Iterable[_T]]
) -> set[_T]:
    """The seeds, and all that steps lead to from them without leaving `within`."""
    found = set(seeds)
    stack = list(found)
    while stack:
        for other in step(stack.pop()):
            if other in within and other not in found:
                found.add(other)
                stack.append(other)
    return found
