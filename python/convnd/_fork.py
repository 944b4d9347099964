# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Lets a process that is forked while other threads use ConvNd go on using it.

A child has only the thread that forked, so a lock that another one held would stay held. A fork
therefore waits for the calls into the C API, and the child starts with new Python locks.
"""

import os
import threading
import weakref

from . import _native

_locks: "weakref.WeakSet[Lock]" = weakref.WeakSet()


class Lock:
    """A re-entrant lock that is free in a forked child."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __reduce__(self) -> tuple[type["Lock"], tuple[()]]:
        """A copy is a new lock."""
        return Lock, ()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


def _enter_child() -> None:
    _native.after_fork_in_child()
    for lock in _locks:
        lock._lock = threading.RLock()


os.register_at_fork(
    before=_native.before_fork,
    after_in_parent=_native.after_fork_in_parent,
    after_in_child=_enter_child,
)
