# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Compiles the benchmark's layers for AMD: none spills, and dense ones use the matrix cores."""

# RUN: %python %s --every=37
# RUN: %if large %{ %python %s %}

import re
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3]))

import harness

from bench.cases import read_cases
from bench.program import to_mlir

LAYERS = Path(__file__).parents[3] / "bench" / "layers.json"
INSTRUCTIONS = {
    # Its f16 instruction would flush subnormal numbers.
    "gfx90a": "v_mfma_f32_16x16x4f32",
    "gfx942": "v_mfma_f32_16x16x16_f16",
    "gfx950": "v_mfma_f32_16x16x32_f16",
    "gfx1100": "v_wmma_f32_16x16x16_f16",
    "gfx1201": "v_wmma_f32_16x16x16_f16",
}

parser = harness.make_parser(__doc__)
parser.add_argument("--every", type=int, default=1, metavar="N", help="check every Nth case")
parser.set_defaults(target="hip")
options = parser.parse_args()


def check(case, chip):
    with harness.make_folder(options) as folder:
        source, code = folder / "layer.mlir", folder / "layer.hsaco"
        source.write_text(to_mlir(case))
        harness.call_runner(options, [source, f"--chip={chip}", "--emit=hsaco", "-o", code])
        notes = subprocess.check_output(["llvm-readelf", "--notes", code], text=True)
        assembly = subprocess.check_output(["llvm-objdump", "-d", code], text=True)
    where = f"{case.name}, channels {case.layout}, on {chip}"
    spills = re.findall(r"(?:private_segment_fixed_size|gpr_spill_count): +(\d+)", notes)
    if set(spills) != {"0"}:
        raise harness.Failure(f"{where} spills: {spills}")
    if case.kind.startswith("dense") and INSTRUCTIONS[chip] not in assembly:
        raise harness.Failure(f"{where} has no {INSTRUCTIONS[chip]}")


layers = read_cases(LAYERS, "hip", ["last", "first"], "f16", ["forward"])
cases = list(enumerate(product(layers, INSTRUCTIONS)))[:: options.every]
harness.run_cases(options, {number: partial(check, *case) for number, case in cases})
