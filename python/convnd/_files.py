# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Writes files so that one that exists stays whole until the new one is."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def replace(given: FilePath) -> Iterator[BinaryIO]:
    path = Path(given)
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = os.fspath(given)
        raise
    finally:
        partial.unlink(missing_ok=True)
