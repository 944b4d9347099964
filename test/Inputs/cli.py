# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# Calls convnd-runner as a user would, in a scratch folder.

import json
import os
import subprocess
import tempfile

import numpy as np

_scratch = tempfile.TemporaryDirectory()
os.chdir(_scratch.name)


def call(*flags, status=0, stdin=None, env=None):
    done = subprocess.run(
        ["convnd-runner", *flags], input=stdin, capture_output=True, env=os.environ | (env or {})
    )
    out, err = done.stdout.decode(), done.stderr.decode(errors="replace")
    assert done.returncode == status, f"{flags} gave status {done.returncode}:\n{out}{err}"
    return out, err


def report(*flags, **options):
    return json.loads(call(*flags, "--json", **options)[0])


def refuses(*flags, says, **options):
    before = set(os.listdir())
    _, err = call(*flags, status=1, **options)
    assert says in err, f"{flags} did not say {says!r}:\n{err}"
    assert set(os.listdir()) == before, f"{flags} left a file behind"


def write(name, contents):
    with open(name, "wb") as file:
        file.write(contents.encode() if isinstance(contents, str) else contents)
    return name


def save(*arrays):
    """Gives the --input flags."""
    for i, array in enumerate(arrays):
        np.save(f"in{i}.npy", array)
    return [f"--input=in{i}.npy" for i in range(len(arrays))]


def conv_chain(layers, batch=2, length=16, channels=8):
    """A function of one input and a filter for each of its equal 1-D layers."""
    x, w = f"tensor<{batch}x{length}x{channels}xf32>", f"tensor<{channels}x3x{channels}xf32>"
    filters = "".join(f", %w{i}: {w}" for i in range(layers))
    body = "".join(
        f"  %x{i + 1} = convnd.conv %x{i}, %w{i} layout [n, 0, c] x [k, 0, c] -> [n, 0, k]"
        f" padding [[1, 1]] : ({x}, {w}) -> {x}\n"
        for i in range(layers)
    )
    return f"func.func @main(%x0: {x}{filters}) -> {x} {{\n{body}  return %x{layers} : {x}\n}}\n"
