# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s cpu
"""A compiled function is saved, copied, explained and tuned. The argument is the target."""

import copy
import json
import logging
import os
import pickle
import pty
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import arrays
import convnd
import numpy as np
from arrays import close, draw, raises

target = sys.argv[1]
os.environ["CONVND_TUNING_DB"] = "tuned.jsonl"
x, w1, w2, bias = draw(2, 8, 40), draw(16, 8, 3), draw(4, 16, 5), draw(4)
# The first filter is a constant argument, and the second a constant of the program.
source = f"""
func.func @main(%x: tensor<2x8x40xf32>, %w1: tensor<16x8x3xf32>, %b: tensor<4xf32>)
    -> tensor<2x4x34xf32> {{
  %w2 = arith.constant dense<"0x{w2.tobytes().hex()}"> : tensor<4x16x5xf32>
  %h = convnd.conv %x, %w1 layout [n, c, 0] x [k, c, 0] -> [n, k, 0]
     : (tensor<2x8x40xf32>, tensor<16x8x3xf32>) -> tensor<2x16x38xf32> loc("stem/<conv>")
  %y = convnd.conv %h, %w2, %b layout [n, c, 0] x [k, c, 0] -> [n, k, 0]
     : (tensor<2x16x38xf32>, tensor<4x16x5xf32>, tensor<4xf32>) -> tensor<2x4x34xf32> loc("head/conv")
  return %y : tensor<2x4x34xf32>
}}"""
expected = arrays.conv(arrays.conv(x, w1), w2, bias)
with mock.patch.object(logging.getLogger("convnd"), "info") as info:
    function = convnd.compile(source, target, constants={1: w1})
assert info.call_args.args[1:3] == ("compiled", "main")


def check(other):
    close(other(x, bias), expected, 1e-4)


# Saving, and copies.
function.save("f.convnd")
with mock.patch.object(convnd._native, "compile", side_effect=AssertionError):
    loaded = convnd.load("f.convnd")
    check(loaded)
loaded.set_constants({1: np.zeros_like(w1)})
close(loaded(x, bias), np.broadcast_to(bias[:, None], expected.shape))
check(copy.deepcopy(function))
check(pickle.loads(pickle.dumps(function)))
convnd.compile(source, "interpreter", constants={1: w1}).save("interpreted.convnd")
check(convnd.load("interpreted.convnd"))

with raises(FileNotFoundError, "'missing/f.convnd'"):
    function.save("missing/f.convnd")

whole = Path("f.convnd").read_bytes()
for i, damaged in enumerate(
    [b"", b"text", whole[: len(whole) // 2], whole[:-1], whole[:200] + b"?" + whole[201:]]
):
    Path(f"bad{i}").write_bytes(damaged)
    with raises(ValueError, f"cannot load 'bad{i}': it is (damaged|not a file that ConvNd saved)"):
        convnd.load(f"bad{i}")


def edit(old, new):
    with zipfile.ZipFile("f.convnd") as original, zipfile.ZipFile("edited", "w") as edited:
        for name in original.namelist():
            edited.writestr(name, original.read(name).replace(old, new, 1))
    return "edited"


with raises(ValueError, "'edited': it has version 2, .* reads version 1"):
    convnd.load(edit(b'"version": 1', b'"version": 2'))
with raises(ValueError, "compiled for a .* with avx9, which this one lacks"):
    convnd.load(edit(b"session 1\n", b"session 1\navx9 "))

# Explaining.
explanation = function.explain(x, bias)
(region,) = explanation.regions
products = [kernel for kernel in region.kernels if kernel.key]
assert [kernel.modules[0] for kernel in products] == ["stem", "head"], explanation
assert products[0].operations == 2 * (2 * 16 * 38) * (8 * 3)
assert products[0].bytes == 4 * (x.size + w1.size + 2 * 16 * 38)
assert all(k.us > 0 and k.floor_us > 0 and k.schedule[:30] in str(explanation) for k in products)
assert explanation.floor_us == sum(kernel.floor_us for kernel in products)
explanation.write_html("page.html")
assert Path("page.html").read_text().count("<circle") >= 2
with raises(ValueError, "ran no function"):
    convnd.explain(np.sin, x)

chip = region.device.partition("(")[2].rstrip(")")
other = "z" * len(chip)
with raises(ValueError, rf"compiled for {target} \({other}\), but this is {target} \({chip}\)"):
    convnd.load(edit(chip.encode(), other.encode()))

# Tuning.
with raises(ValueError, "candidates must be"):
    convnd.tune(function, x, bias, candidates=0)
tuning = convnd.tune(function, x, bias, candidates=2)
assert [layer.key for layer in tuning.layers] == [kernel.key for kernel in products]
lines = [json.loads(line) for line in tuning.database.read_text().splitlines()]
assert {(t.key, t.schedule) for t in tuning.layers} <= {(n["key"], n["schedule"]) for n in lines}
assert not convnd.tune(function, x, bias).layers
check(function)
tuned = [(k.schedule, k.schedule_source) for k in function.explain(x, bias).kernels if k.key]
assert tuned == [(layer.schedule, "tuning") for layer in tuning.layers]

# An explanation is of the kernels that run, whatever the database holds now.
function.save("tuned.convnd")
assert {k.schedule_source for k in loaded.explain(x, bias).kernels if k.key} == {"the cost model"}
tuning.database.unlink()
kernels = convnd.load("tuned.convnd").explain(x, bias).kernels
assert [(k.schedule, k.schedule_source) for k in kernels if k.key] == tuned

# Progress shows on a terminal, and only there.
program = f"""
import convnd, numpy as np
convnd._progress._QUIET_SECONDS = 0
f = convnd.load("f.convnd")
convnd.tune(f, np.ones({x.shape}, "f"), np.ones(4, "f"), candidates=2)
"""
terminal, device = pty.openpty()
environment = os.environ | {"CONVND_TUNING_DB": "shown.jsonl"}
subprocess.run([sys.executable, "-c", program], stderr=device, env=environment, check=True)
assert b"ConvNd is tuning: 1/2 layers" in os.read(terminal, 1 << 16)
environment["CONVND_TUNING_DB"] = "hidden.jsonl"
quiet = subprocess.run([sys.executable, "-c", program], capture_output=True, env=environment)
assert (quiet.returncode, quiet.stderr) == (0, b""), quiet
