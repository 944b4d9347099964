# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Sums of several products in one instruction, against NumPy: AVX-512 BF16, and emulated AMX."""

# RUN: %if avx512_bf16 %{ %python %s --schedule="along_k(dot = 2, amx = 0)" --types=bf16 %}
# RUN: %if avx512_vnni %{ %python %s --schedule="along_k(amx = 1)" --flags="--chip=native+emulated_amx --guard-pages" %}
# RUN: %if amx_bf16 %{ %python %s --schedule="along_k(amx = 1)" %}

from functools import partial

import harness
from program import Program
from reference import Axis, layer


def case(types, axes, direction="forward", last=True, c=64, k=40, groups=1, **more):
    for axis in axes:
        axis.lo = axis.hi = axis.filter // 2
    conv = layer(direction, last, 2, c, k, groups, axes)
    conv.types, conv.bias = tuple(types.split()), True
    program = Program(conv, more.pop("dynamic", set()), more.pop("epilogue", ()))
    return program


BF16, BYTES = "bf16 bf16 bf16", "i8 i8 i32"
CASES = [
    case(BF16, [Axis(5, 3), Axis(37, 3)], epilogue=("residual",)),
    # Read in place, to the very end of the input.
    case("bf16 bf16 f32", [Axis(48, 1)], k=32),
    case(BF16, [Axis(9, 5, stride=2), Axis(21, 3, stride=2)], last=False, c=3),
    case(BF16, [Axis(6, 4, stride=2), Axis(9, 3, stride=2)], "transposed", c=24, groups=2),
    case(BF16, [Axis(7, 3), Axis(13, 3, mode="reflect")], dynamic={(0, "n"), (0, 0), (0, 1)}),
    case(BF16, [Axis(6, 3), Axis(10, 3)], "filter gradient", c=20),
    case(BYTES, [Axis(5, 3), Axis(37, 3)], c=192),
    case("ui8 i8 i32", [Axis(40, 3)], c=20),
    case(BYTES, [Axis(9, 3), Axis(20, 3)], last=False, c=3),
]

parser = harness.make_parser(__doc__)
parser.add_argument("--schedule", required=True)
options = parser.parse_args()
for program in CASES:
    program.flags = [f"--schedule={options.schedule}"]
harness.run_cases(
    options,
    {
        number: partial(harness.check_program, options, program, number)
        for number, program in enumerate(CASES)
        if not options.types or program.conv.types[0] in options.types
    },
)
