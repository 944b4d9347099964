# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# What the runner reports of a run, and the random data that it runs on.

# RUN: %python %s

import numpy as np
from cli import call, conv_chain, refuses, report, write

layer = write("layer.mlir", conv_chain(1))
answer = report(layer, "--verify", "--bench", "--bench-ms=2", "--explain", "--constant=1")
assert answer["verified"] and answer["checked_elements"] == 2 * 16 * 8
assert answer["kernels"] == 1 and answer["workspace_bytes"] == 0 and answer["compile_ms"] > 0
assert 0 < answer["min_us"] <= answer["median_us"]
assert answer["operations"] == 2 * (2 * 16 * 8) * (3 * 8)
(explained,) = answer["layers"]
assert explained["location"].startswith("layer.mlir:2:")
assert explained["schedule"] == call(layer, "--list-schedules", "--constant=1")[0].splitlines()[0]
assert explained["schedule_source"] == "the cost model"

text, _ = call(layer, "--explain", f"--schedule={explained['schedule']}")
assert f"schedule  {explained['schedule']}, from the program" in text

_, dump = call(layer, "--mlir-print-ir-after-all")
assert dump.index("convnd.im2col") < dump.index("convnd.implicit_gemm") < dump.index("llvm.func")


text = conv_chain(1)
shifted = text.replace("@main", "@shifted").replace("[[1, 1]]", "[[2, 0]]")
both = write(
    "both.mlir", text + text.replace("@main", "@same") + shifted + "func.func @other() { return }"
)
assert report(both, "--verify-against=same")["verified"]
assert not report(both, "--verify-against=shifted", status=2)["verified"]
refuses(both, "--verify-against=other", says="@other is () -> (), but @main is")


def output(file, *flags):
    call(file, "--output=y.npy", *flags)
    return np.load("y.npy")


assert np.array_equal(output(layer, "--threads=1"), output(layer, "--threads=3", "--guard-pages"))
assert not np.array_equal(output(layer), output(layer, "--seed=1"))

# Random filters keep the scale of the data, so thirty layers stay within f16.
deep = output(write("deep.mlir", conv_chain(30, channels=64).replace("f32", "f16")))
assert 0.05 < deep.astype(np.float32).std() < 5
