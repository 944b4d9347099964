# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Draws each layer's ratio to its peer, from the benchmark's JSON."""

import argparse
import json
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_TICKS = (1, 2, 4, 8, 16, 32, 64)


def _get_ratios(results: list[Any], kind: str, layout: str) -> list[float]:
    return [
        min(result["peers_us"].values()) / result["trials"][0]["us"]
        for result in results
        if (result["case"]["kind"], result["case"]["layout"]) == (kind, layout)
        and result["peers_us"]
        and result["trials"][0]["us"]
    ]


def _plot(axes: Axes, results: list[Any]) -> None:
    kinds = sorted({result["case"]["kind"] for result in results})
    for layout, shift, colour in (("last", -0.17, "C0"), ("first", 0.17, "C1")):
        label: str | None = f"channels {layout}"
        for row, kind in enumerate(kinds):
            if ratios := _get_ratios(results, kind, layout):
                rows = [row + shift] * len(ratios)
                axes.plot(ratios, rows, "o", color=colour, alpha=0.6, markersize=5, label=label)
                axes.plot(geometric_mean(ratios), row + shift, "k|", markersize=11)
                label = None
    axes.set_xscale("log")
    axes.set_xticks(_TICKS, [f"{tick}x" for tick in _TICKS])
    axes.minorticks_off()
    axes.set_yticks(range(len(kinds)), kinds)
    axes.invert_yaxis()
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xlabel("the peer's time over ours: a dot for each layer, a bar for the mean")
    axes.legend()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path, help="what `python3 -m bench --json` wrote")
    parser.add_argument("chart", type=Path, help="an .svg file")
    options = parser.parse_args()
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    try:
        run = json.loads(options.results.read_text())
        _plot(figure.add_subplot(title=run["machine"]), run["results"])
        # The same figures give the same file.
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "convnd"}):
            figure.savefig(options.chart, metadata={"Date": None, "Creator": None})
    except (OSError, ValueError, KeyError, TypeError) as error:
        print(f"error: cannot draw {options.results}: {error!r}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
