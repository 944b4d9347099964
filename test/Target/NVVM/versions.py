# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s
# RUN: %if large %{ %python %s --all %}
"""PTX asks for no newer a version than it needs, and ptxas, if it is here, agrees."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from cli import call, write

# The version of the PTX ISA that introduced each target.
FIRST = {
    **{"70": "6.0", "72": "6.1", "75": "6.3", "80": "7.0", "86": "7.1", "87": "7.4", "88": "9.0"},
    **{"89": "7.8", "90": "7.8", "90a": "8.0", "100": "8.6", "100a": "8.6", "101": "8.6"},
    **{"103a": "8.8", "110a": "9.0", "120": "8.7", "120a": "8.7", "121a": "8.8"},
}
UNLISTED = {"91a": "90", "100f": "100", "107a": "103", "130a": "121"}
# The input, the filter and the result.
TYPES = [
    *("f16 f16 f16", "bf16 bf16 bf16", "f32 f32 f32", "f64 f64 f64", "i8 i8 i32", "ui8 i8 i32"),
    *("f8E4M3FN f8E5M2 f8E4M3FN", "f8E5M2 f8E5M2 f16"),
]
LAYER = """func.func @main(%x: {x}, %w: {w}) -> {y} {{
  %y = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[1, 1]]
       : ({x}, {w}) -> {y}
  {activation}
}}"""
PTXAS = shutil.which("ptxas")
ASSEMBLED = subprocess.getoutput(f"{PTXAS} --help") if PTXAS else ""


def emit(chip, types, *flags):
    shapes = ("8x128x64", "64x3x64", "8x128x64")
    x, w, y = (f"tensor<{s}x{t}>" for s, t in zip(shapes, types.split(), strict=True))
    activation = f"%z = math.tanh %y : {y}\n return %z" if "f" in types else "return %y"
    write("f.mlir", LAYER.format(x=x, w=w, y=y, activation=f"{activation} : {y}"))
    call("f.mlir", f"--chip=sm_{chip}", "--emit=ptx", "-o", "k.ptx", *flags)
    ptx = Path("k.ptx").read_text()
    version, target = re.search(r"\.version (\S+)\s+\.target sm_(\w+)", ptx).groups()
    if f"'sm_{target}'" in ASSEMBLED:
        subprocess.run([PTXAS, f"--gpu-name=sm_{target}", "k.ptx"], check=True)
    return version, target


if "--all" in sys.argv:
    cases = [(chip, types) for chip in FIRST for types in TYPES]
else:
    cases = [("90a", types) for types in TYPES] + [
        ("75", TYPES[0]),
        ("75", TYPES[1]),
        ("80", TYPES[1]),
    ]
    cases += [("90", TYPES[6]), ("100a", TYPES[0]), ("120", TYPES[5])]
for chip, types in cases:
    version = FIRST[chip]
    # These instructions came later than their chips.
    if (chip, types) == ("90a", "ui8 i8 i32") or (chip in ("89", "90") and "f8" in types):
        version = "8.4"
    if chip == "75" and not types.startswith(("bf16", "f32", "f64")):
        version = "6.5"
    assert emit(chip, types, "--fast-math") == (version, chip), (chip, types)
for chip, older in UNLISTED.items():
    assert emit(chip, TYPES[0])[1] == older, chip
