# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""--verify catches kernels that are deliberately wrong, and passes the right ones."""

# RUN: %python %s

import math
import re
from functools import partial

import harness
import numpy as np
from program import random_array, tensor_type

options = harness.make_parser(__doc__).parse_args()
LAYOUT = "layout [n, 0, 1, c] x [0, 1, c, k] -> [n, 0, 1, k] padding [[1, 1], [1, 1]]"


class Layers:
    """A chain of 3x3 layers with ReLUs between them, and ways to get it wrong."""

    def __init__(self, type_, size, channels, depth=1):
        self.type, self.size, self.channels, self.depth = type_, size, channels, depth
        self.element = "i32" if type_ == "i8" else type_
        self.x = tensor_type([1, size, size, channels], type_)
        self.w = tensor_type([3, 3, channels, channels], type_)
        self.y = tensor_type([1, size, size, channels], self.element)
        rng = np.random.default_rng(options.seed)
        scale = math.sqrt(6 / (9 * channels))
        self.arguments = [random_array(rng, [1, size, size, channels], type_)]
        for _ in range(depth):
            self.arguments.append(random_array(rng, [3, 3, channels, channels], type_, scale))

    def right(self, x, w, y):
        return f"{y} = convnd.conv {x}, {w} {LAYOUT} : ({self.x}, {self.w}) -> {self.y}"

    def drops_a_tap(self, x, w, y):
        """The last tap of the last input channel is missing from every sum."""
        part = tensor_type([self.channels], self.type)
        where = f"[2, 2, {self.channels - 1}, 0] [1, 1, 1, {self.channels}]"
        return f"""
            %zeros = arith.constant dense<{"0" if self.type == "i8" else "0.0"}> : {part}
            %less = tensor.insert_slice %zeros into {w}{where} [1, 1, 1, 1] : {part} into {self.w}
            {self.right(x, "%less", y)}"""

    def misses_the_last_element(self, x, w, y):
        return f"""
            {self.right(x, w, "%all")}
            %seven = arith.constant dense<7.0> : tensor<{self.type}>
            {y} = tensor.insert_slice %seven into %all[0, {self.size - 1}, {self.size - 1},
                {self.channels - 1}] [1, 1, 1, 1] [1, 1, 1, 1] : tensor<{self.type}> into {self.y}"""

    def pads_one_edge_wrongly(self, x, w, y):
        return self.right(x, w, y).replace(" :", " padding_modes [constant, replicate] :")

    def rounds_to_f16(self, x, w, y):
        """As TF32 does."""
        half = self.x.replace("f32", "f16")
        return f"""
            %half = arith.truncf {x} : {self.x} to {half}
            %back = arith.extf %half : {half} to {self.x}
            {self.right("%back", w, y)}"""

    def loses_nan(self, x, w, y):
        return f"""
            {self.right(x, w, "%all")}
            %least = arith.constant dense<-100.0> : {self.y}
            {y} = arith.maxnumf %all, %least : {self.y}"""

    def function(self, name, first_layer):
        filters = "".join(f", %w{i}: {self.w}" for i in range(self.depth))
        lines = [first_layer(self, "%x", "%w0", "%y0")]
        for i in range(1, self.depth):
            lines.append(f"%zero{i} = arith.constant dense<0.0> : {self.y}")
            lines.append(f"%x{i} = arith.maximumf %y{i - 1}, %zero{i} : {self.y}")
            lines.append(self.right(f"%x{i}", f"%w{i}", f"%y{i}"))
        lines.append(f"return %y{self.depth - 1} : {self.y}")
        return (
            f"func.func @{name}(%x: {self.x}{filters}) -> {self.y} {{\n" + "\n".join(lines) + "}\n"
        )

    def verify(self, kernel, *flags):
        text = self.function("right", Layers.right) + self.function("kernel", kernel)
        flags = ["--entry=kernel", "--verify-against=right", *flags]
        harness.run(options, text, self.arguments, flags)


def check(layers, wrong, message=""):
    layers.verify(Layers.right)
    try:
        layers.verify(wrong)
    except harness.Failure as failure:
        if not re.search(r"^exit 2: .*result 0 at \[.*\] is \S+, but should be \S+", str(failure)):
            raise
        if not re.search(message, str(failure)):
            raise
    else:
        raise harness.Failure(f"{wrong} passed on {layers.x}")


def check_nan():
    layers = Layers("f32", 6, 4)
    layers.arguments[0][0, 2, 3, 1] = np.nan
    check(layers, Layers.loses_nan, "is -100, but should be -?nan.* 36 of 144")


def check_sampling():
    layers = Layers("f32", 128, 64)
    with harness.make_folder(options) as folder:
        (folder / "case.mlir").write_text(layers.function("right", Layers.right))
        report = harness.call_runner(options, [folder / "case.mlir", "--verify"])
    checked, total = map(int, re.search(r"verified +(\d+) of (\d+)", report).groups())
    assert 1000 < checked < total / 4, report
    check(layers, Layers.misses_the_last_element, r"at \[0, 127, 127, 63\] is 7,.* 1 of")
    check(layers, Layers.pads_one_edge_wrongly, r"at \[0, \d+, (0|127), \d+\]")


def check_fast_math():
    layers = Layers("f32", 6, 64)
    check(layers, Layers.rounds_to_f16)
    layers.verify(Layers.rounds_to_f16, "--fast-math")


# One product is missing from sums of 4608.
cases = [partial(check, Layers(t, 3, 512), Layers.drops_a_tap) for t in ("f32", "f16", "bf16")]
cases += [
    partial(check, Layers("f64", 3, 64), Layers.drops_a_tap),
    partial(check, Layers("i8", 3, 64), Layers.drops_a_tap, "within 0;"),
    # The tolerance is still tight after ten layers.
    partial(check, Layers("f16", 8, 32, depth=10), Layers.drops_a_tap),
    check_nan,
    check_sampling,
    check_fast_math,
]
harness.run_cases(options, dict(enumerate(cases)))
