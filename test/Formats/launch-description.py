# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s %S/Inputs
"""A runtime that was written for a stored description of version 1 can read today's."""

import json
import sys
from pathlib import Path

import numpy as np
from cli import call
from launch import resolve

samples = Path(sys.argv[1])
call(str(samples / "layer-v1.mlir"), "--chip=x86-64", "--emit=object", "-o", "layer-v1.o")
old, new = (
    json.loads(p.read_text()) for p in (samples / "launch-v1.json", Path("layer-v1.o.json"))
)


def list_fields(value, path=""):
    """The path and the type of every leaf."""
    if isinstance(value, dict):
        return set().union(*(list_fields(v, f"{path}/{key}") for key, v in value.items()))
    if isinstance(value, list):
        return set().union(*(list_fields(v, path) for v in value))
    return {(path, type(value))}


assert list_fields(old) <= list_fields(new), list_fields(old) - list_fields(new)
for plan in old, new:
    assert plan["version"] == 1
    assert [port["constant"] for port in plan["inputs"]] == [False, True, False]
    number = resolve(plan, [np.zeros(7), np.zeros(3), np.zeros(1)])
    (result,) = plan["results"]
    assert (result["type"], number(*result["shape"])) == ("f32", 3)
    assert number(plan["buffers"][result["buffer"]]["bytes"]) == 12
    assert all(number(check["condition"]) for check in plan["checks"])
    too_short = resolve(plan, [np.zeros(2), np.zeros(3), np.zeros(1)])
    assert not all(too_short(check["condition"]) for check in plan["checks"])
