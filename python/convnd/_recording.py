# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Notes what a call runs, for `explain` and `tune`."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._layout import Shape

if TYPE_CHECKING:
    from ._function import Function


@dataclass(frozen=True)
class LeftOp:
    """An op that the framework runs. Only convolutions and matrix products count their work."""

    name: str
    op: str
    reason: str
    operations: int = 0
    bytes: int = 0


@dataclass
class Recording:
    # How often each function ran, with the shapes of its arguments or their values as sizes.
    calls: "dict[tuple[Function, tuple[Shape, ...]], int]" = field(default_factory=dict)
    left: list[LeftOp] = field(default_factory=list)


# These are not the thread's own, since PyTorch runs a backward pass on threads of its own.
active: list[Recording] = []


def note_call(function: "Function", shapes: tuple[Shape, ...]) -> None:
    for recording in active:
        recording.calls[function, shapes] = recording.calls.get((function, shapes), 0) + 1


def note_left(ops: Sequence[LeftOp]) -> None:
    for recording in active:
        recording.left += ops


@contextlib.contextmanager
def _listen() -> Iterator[Recording]:
    active.append(recording := Recording())
    try:
        yield recording
    finally:
        active[:] = [other for other in active if other is not recording]


def record(
    model: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Recording:
    """Calls `model` once. A PyTorch module that is not compiled is compiled first."""
    if (torch := sys.modules.get("torch")) and isinstance(model, torch.nn.Module):
        from .torch._explain import as_compiled

        model = as_compiled(model)
    if not callable(model):
        raise TypeError(f"model must be callable, not {type(model).__name__}")
    with _listen() as recording:
        model(*arguments, **keywords)
    if not recording.calls and not recording.left:
        raise ValueError("the call ran no function or model that ConvNd compiled")
    return recording
