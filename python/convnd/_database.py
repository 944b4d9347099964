# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Where the package keeps tuned schedules."""

import contextlib
import functools
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

_NAME = "tuned.jsonl"


@functools.cache
def _get_scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="convnd-")


def find_database(is_needed: bool = False) -> Path | None:
    """$CONVND_TUNING_DB, or else a file beside the jets. With no cache, it is temporary."""
    if path := os.environ.get("CONVND_TUNING_DB"):
        return Path(path)
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if folder := os.environ.get("CONVND_CACHE_DIR", f"{caches}/convnd"):
        if is_needed:
            os.makedirs(folder, exist_ok=True)
        return Path(folder, _NAME) if is_needed or os.path.isfile(f"{folder}/{_NAME}") else None
    if is_needed or _get_scratch.cache_info().currsize:
        return Path(_get_scratch().name, _NAME)
    return None


@contextlib.contextmanager
def hold_only(schedules: Mapping[str, str]) -> Iterator[str]:
    """Gives the path of a database with just these schedules, by key."""
    with tempfile.NamedTemporaryFile("w", prefix="convnd-") as file:
        for key, schedule in schedules.items():
            print(json.dumps({"version": 1, "key": key, "schedule": schedule, "us": 0}), file=file)
        file.flush()
        yield file.name
