# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs every public function of some .mlir files, and verifies it against the interpreter.

A comment `// FLAGS: ...` on the line before a function gives the runner more flags for it.
"""

import functools
import re
from pathlib import Path

import harness

parser = harness.make_parser(__doc__)
parser.add_argument("files", nargs="+", type=Path)
options = parser.parse_args()


def check(file, flags, entry):
    try:
        harness.call_runner(options, [file, f"--entry={entry}", "--verify", *flags.split()])
    except harness.Failure as failure:
        raise harness.Failure(f"{file.name}, @{entry}: {failure}") from None


cases = [
    functools.partial(check, file, flags, entry)
    for file in options.files
    for flags, entry in re.findall(r"(?:// FLAGS: (.*)\n)?func\.func @(\w+)", file.read_text())
]
harness.run_cases(options, dict(enumerate(cases)))
