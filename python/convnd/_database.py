# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Where the package keeps tuned schedules."""

import functools
import os
import tempfile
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
