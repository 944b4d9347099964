# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Made-up results give the expected tables, in a copy of the page."""

# REQUIRES: torch
# RUN: cd %root && %python %s %t

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, ".")

from bench.cases import read_cases  # noqa: E402
from bench.report import Result, write_json  # noqa: E402
from bench.runner import Trial  # noqa: E402
from bench.tables.__main__ import main  # noqa: E402
from bench.tables.catalog import TABLES  # noqa: E402

folder = Path(sys.argv[1])
(folder / "images").mkdir(parents=True, exist_ok=True)
page = Path(shutil.copy("docs/performance.md", folder))
files = {form: folder / form for form in ("models", "classes", "text")}
files["row"] = files["classes"]


def write(name, *flags):
    sys.argv = ["tables", name, "--machine=a made-up card", f"--page={page}", *map(str, flags)]
    return main()


def get_table(name):
    assert write(name, "--from", files[TABLES[name].form]) == 0, name
    return page.read_text().split(f"<!-- {name} -->")[1].split("<!-- end -->")[0]


def make_row(model, route, us, mode):
    row = {"model": model, "route": route, "mode": mode, "failure": "" if us else "wrong"}
    row |= {"rounds_us": [us, us, 9e9], "floor_ms": 0.5, "without_graph_ms": us / 1e3 + 1}
    return row | {"peak_mb": us, "setup_s": us / 100}


times = {"a": (1000, 4000, 2000), "b": (1000, 4000, 8000), "c": (100, 2700, 5000), "d": (0, 1, 1)}
rows = [
    make_row(model, route, us, mode)
    for mode in ("infer", "train")
    for model, each in times.items()
    for route, us in zip(("convnd.torch", "eager", "torch.compile"), each, strict=True)
]
files["models"].write_text(json.dumps(rows))

cases = read_cases(Path("bench/layers.json"), "cuda", ["last"], "f16", ["forward"], "dense")
assert {case.kind for case in cases} == {"dense1d", "dense2d", "dense3d"}
layers = {"a": ("dense2d", 10), "b": ("dense2d", 40), "c": ("stem", 160), "d": ("stem", None)}
results = [
    Result(replace(cases[0], name=name, kind=kind), [Trial("", us)], 5, {"torch": 40, "slow": 999})
    for name, (kind, us) in layers.items()
]
arguments = ["--alone", "--json", "a b", "--runner=/a/path", "--ms=1"]
write_json(files["classes"], {"arguments": arguments}, results)
files["text"].write_text("as printed\n")

# Every table has its place, and writing one again changes nothing.
tables = {name: get_table(name) for name in TABLES}
before = page.read_text()
get_table("gpu-layers"), get_table("gpu-bf16")
assert page.read_text() == before

for name, line in [
    ("gpu-inference", "| `a` | 2.00 | 4.00 | 1.00 | 2.00 | 1.50 | 2.0 | 1,000 / 2,000 | 10 / 20 |"),
    ("gpu-inference", "| `d` | 0.00 | 0.00 | failed | - |"),
    ("gpu-inference", "| **mean** |  |  |  | **6.00** |"),
    ("gpu-inference", "| **median** |  |  |  | **4.00** |"),
    ("gpu-layers", "| dense 2-D | 2 | 2.00 / 2.50 / 1.00 | 4.00 |"),
    ("gpu-layers", "| **all** | 3 of 4 | 1.00 / 1.00 / 0.25 | 8.00 |"),
    ("gpu-layers", "Measured on a made-up card: `python3 -m bench --alone --ms=1`."),
    ("gpu-bf16", "| `--alone --ms=1` | a made-up card | 3 of 4 | 1.00 / 1.00 / 0.25 |  |\n"),
    ("calls", "```text\nas printed\n```"),
]:
    assert line in tables[name], f"{line}\n{tables[name]}"
assert ">27.00x<" in (folder / "images/gpu-inference.svg").read_text()

# The wrong kind of results leaves the page as it was.
assert write("gpu-layers", "--from", files["models"]) == 1
assert write("gpu-inference", "--from", files["classes"]) == 1
assert page.read_text() == before

# Without --from it measures.
runner = shutil.which("convnd-runner")
flags = ["--name=mamba", "--layout=last", "--ms=1", "--rounds=1", "--peers=torch"]
assert write("cpu-layers", *flags, "--threads=1", f"--runner={runner}") == 0
assert "| depthwise | 1 |" in page.read_text()
