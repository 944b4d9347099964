# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# Bad files and flags give a message that names the cause, status 1 and no file.

# RUN: %python %s

import os
import subprocess

import numpy as np
from cli import call, conv_chain, refuses, report, save, write

text = conv_chain(1)
good = write("good.mlir", text)

refuses(says="give either a .mlir file, --problem or --optimizer")
refuses("missing.mlir", says="cannot read 'missing.mlir': No such file")
refuses(".", says="cannot read '.'")
refuses(write("bad.mlir", ""), says="defines no function")
refuses(write("bad.mlir", text[:-30]), says="bad.mlir:3:3: error")
refuses(write("bad.mlir", bytes(range(256))), says="bad.mlir:1:")
refuses(write("bad.mlir", text.encode("utf-16")), says="is UTF-16")
refuses(write("bad.mlir", text.replace("[[1, 1]]", "[[0, 0]]")), says="'convnd.conv' op")
refuses(good, "--entry=other", says="no entry function @other; name one of @main")
refuses(good, "--target=abacus", says="no back end for the target 'abacus'")
refuses(good, "--chip=abacus", says="abacus")
refuses(good, "--frobnicate", says="Unknown command line argument")
refuses(good, "--threads=-1", says="--threads")
refuses(good, "--threads=100000", says="more than the limit")
refuses(good, "--constant=2", says="argument 2 cannot be constant")
refuses(good, "--bench", "--bench-ms=0", says="--bench-ms")
refuses(good, "--schedule=a(", says="--schedule")
refuses(good, "--schedule=abacus(k = 1)", says="abacus", env={"CONVND_RUNNER_FLAGS": ""})
square = "tensor<8x8xf32>"
matmul = f"""func.func @main(%a: {square}) -> {square} {{
  %b = linalg.matmul ins(%a, %a : {square}, {square}) outs(%a : {square}) -> {square}
  return %b : {square}
}}"""
refuses(write("imported.mlir", matmul), "--schedule=abacus(k = 1)", says="abacus")
refuses(good, "--emit=object", says="--emit and -o go together")
refuses(good, "--list-schedules", "--json", says="take no --json")
refuses(good, "--problem-key", "--target=interpreter", says="has no schedules")
assert report(good, "--emit=ptx", "-o", "implied")["target"] == "cuda"
assert "ConvNd 0." in call("--version")[0]
refuses(good, "--emit=ptx", "--target=cpu", "-o", "k", says="the cpu target emits only object code")
refuses(good, "--emit=object", "-o", "k", "--verify", says="--emit runs nothing")
refuses(good, "--emit=object", "-o", "nowhere/k", says="cannot write 'nowhere/k'")
refuses(good, "--output=a.npy", "--output=b.npy", says="has 1 results, but --output names 2")
refuses(good, "--input=a.npy", "--input=b.npy", says="cannot read 'a.npy'")

# One file that cannot be written keeps the others from appearing.
os.mkdir("k.json")
refuses(good, "--emit=object", "-o", "k", says="cannot write 'k.json'")


def function(argument, body="return"):
    return write("f.mlir", f"func.func @main(%x: {argument}) {{ {body} }}")


refuses(function("tensor<*xf32>"), says="an entry takes and gives ranked tensors")
refuses(function("tensor<4xcomplex<f32>>"), says="an entry takes and gives ranked tensors")
refuses(function("tensor<4294967296x4294967296xf32>"), says="at most 2^48 elements")
refuses(function("tensor<1048576x1048576x256xf32>"), says="cannot allocate")
refuses(function("f32"), says="pass scalars as tensors of rank 0")
recursive = "func.call @main(%x) : (f32) -> ()\n return"
refuses(function("f32", recursive), says="external or recursive")

brackets = "[" * 600
call(function("tensor<f32>", f'// {brackets}\n return loc("\\"{brackets}\\\\")'))

dynamic = write("dynamic.mlir", conv_chain(1, "?", "?", "?").replace("[[1, 1]]", "[[0, 0]]"))
assert "using --shape=0=16x16x16 --shape=1=16x3x16" in call(dynamic, "--verify")[1]
channels = write("channels.mlir", conv_chain(1).replace("2x16x8", "?x16x?"))
assert "using --shape=0=16x16x8\n" in call(channels, "--verify")[1]
refuses(dynamic, "--shape=0=2x", says="as in 0=8x64x56x56")
refuses(dynamic, "--shape=0=2x5", says="the shape is 2x5, but argument 0 needs ?x?x?")
assert report(dynamic, "--shape=0=2x5x4", "--shape=1=6x3x4", "--verify")["verified"]
x, w = np.ones((2, 5, 4), np.float32), np.ones((6, 3, 4), np.float32)
refuses(dynamic, *save(x, w[..., :3]), "--output=y.npy", says="4 is not equal to 3")
refuses(dynamic, *save(x[:, :2], w), says="3 is greater than 2 (the inputs are 2x2x4, 6x3x4)")

# However a module was saved, it gives the same result.
bytecode = subprocess.check_output(["convnd-opt", good, "--emit-bytecode"])
results, printed = set(), set()
for contents in (text.encode(), b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), bytecode):
    for source in (write("saved.mlir", contents), "-"):
        call(source, "--target=interpreter", "--output=y.npy", stdin=contents)
        results.add(np.load("y.npy").tobytes())
        printed.add(subprocess.check_output(["convnd-opt", source], input=contents))
assert len(results) == len(printed) == 1
