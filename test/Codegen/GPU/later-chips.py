# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The wgmma family on chips that have TMA but no wgmma, against NumPy and through ptxas."""

# RUN: %python %s --target=simulator --flags=--chip=sm_120a
# RUN: %python %s --target=simulator --flags=--chip=sm_100a+tcgen05
# RUN: %python %s --target=simulator --flags=--chip=sm_120 --only=0
# RUN: %if ptxas %{ %python %s --target=cuda --assemble=sm_120a --instruction=mma.sync %}
# RUN: %if ptxas %{ %python %s --target=cuda --assemble=sm_100a+tcgen05 --instruction=tcgen05.mma %}

from functools import partial

import harness
import numpy as np
from program import Function, Program
from reference import Axis, layer


def case(schedule, types="f16 f16 f16", direction="forward", last=True, axes=None, k=40):
    axes = axes or [Axis(9, 3, lo=1, hi=1), Axis(20, 3, lo=1, hi=1)]
    conv = layer(direction, last, 2, 64, k, 1, axes)
    conv.types, conv.bias = tuple(types.split()), True
    program = Program(conv, set(), ())
    program.flags = [f"--schedule=wgmma({schedule})"]
    return program


CASES = [
    case("im2col = 1, consumers = 2, blocks = 1, k = 48, c = 64"),
    case("taps = 9, consumers = 1, blocks = 2, k = 48, c = 16", "bf16 bf16 bf16"),
    case("gather = 1, taps = 3, c = 32", last=False),
    case("transpose_x = 1, transpose_w = 1, k = 80", direction="filter gradient", k=80),
    case("transpose_x = 1, transpose_w = 0", last=False, axes=[Axis(256, 1)]),
    # Some phases have no taps, and so no products.
    case("unfold0 = 1", direction="transposed", axes=[Axis(40, 2, stride=3)]),
    case("split = 2", "ui8 i8 i32"),
    case("split = 1", "f8E4M3FN f8E5M2 f16"),
]


def check(number, program):
    if not options.assemble:
        return harness.check_program(options, program, number)
    text = Function(program, np.random.default_rng(0)).text
    return harness.assemble(options, text, program.flags, options.assemble, options.instruction)


parser = harness.make_parser(__doc__)
parser.add_argument("--assemble", metavar="CHIP", help="only check what ptxas says")
parser.add_argument("--instruction", help="what the PTX must then have")
options = parser.parse_args()
harness.run_cases(options, {i: partial(check, i, program) for i, program in enumerate(CASES)})
