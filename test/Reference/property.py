# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Draws random convolutions, and compares convnd-runner's results with NumPy's."""

# RUN: %python %s --target=interpreter --draws=60 --seed=1 --max-work=1e7
# RUN: %python %s --target=cpu --draws=50 --seed=2
# RUN: %python %s --target=cpu --draws=25 --seed=4 --any-schedule --flags=--guard-pages
# RUN: %python %s --target=cpu --draws=15 --seed=5 --max-work=1e7 --host=python --twice
# RUN: %if cuda %{ %python %s --target=cuda --draws=60 --seed=3 %}

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Inputs"))

import harness
from draws import WEIGHTS, draw

parser = harness.make_parser(__doc__)
parser.add_argument("--draws", type=int, default=100)
parser.add_argument("--max-work", type=float, default=4e8, help="multiply-adds in one draw")
parser.add_argument("--no-f64", action="store_true", help="draw again where a result is f64")
options = parser.parse_args()


def check(number):
    seed, types = f"{options.seed}/{number}", options.types or list(WEIGHTS)
    program = draw(seed, types, options.max_work)
    while options.no_f64 and "f64" in program.conv.types:
        program = draw(seed := seed + "+", types, options.max_work)
    harness.check_program(options, program, number)


numbers = range(options.draws) if options.only is None else [options.only]
harness.run_cases(options, {number: partial(check, number) for number in numbers})
