# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""An explanation as a page of HTML, with a roofline chart in SVG."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_WIDTH, _HEIGHT, _MARGIN = 720, 420, 56
_STYLE = """
.convnd { font: 14px sans-serif; color: #222; background: #fff }
.convnd td, .convnd th { padding: 2px 12px 2px 0; text-align: left; vertical-align: top }
.convnd svg { font-size: 12px; max-width: 100% }
.convnd .grid { stroke: #e4e4e4 }
.convnd .roof { stroke: #222; stroke-width: 2; fill: none }
.convnd circle { fill: #e07b00; fill-opacity: 0.6 }
.convnd circle.product { fill: #1f66c1 }
"""


class Table(NamedTuple):
    title: str
    # The first is the heading.
    rows: Sequence[Sequence[str]]


class Point(NamedTuple):
    name: str
    operations: float
    bytes: float
    us: float
    is_product: bool


class _Scale:
    """Maps whole decades around some values to a range of pixels."""

    def __init__(self, values: Sequence[float], start: int, end: int) -> None:
        low, high = math.log10(min(values)), math.log10(max(values))
        self._low, self._high = math.floor(low), math.floor(high) + 1
        self._start, self._end = start, end
        self.ticks = [10.0**power for power in range(self._low, self._high + 1)]

    def __call__(self, value: float) -> float:
        share = (math.log10(value) - self._low) / (self._high - self._low)
        return round(self._start + share * (self._end - self._start), 1)


def _draw_roofline(points: Sequence[Point], rate: float, bandwidth: float) -> str:
    ridge, left, right = rate / bandwidth, _MARGIN, _WIDTH - _MARGIN // 2
    top, bottom = _MARGIN // 4, _HEIGHT - _MARGIN
    speeds = [1e6 * p.operations / p.us for p in points]
    x = _Scale([ridge, *(p.operations / p.bytes for p in points)], left, right)
    y = _Scale([rate, x.ticks[0] * bandwidth, *speeds], bottom, top)
    shapes = []
    for tick in x.ticks:
        shapes.append(f'<path class="grid" d="M{x(tick)} {top}V{bottom}"/>')
        shapes.append(f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:g}</text>')
    for tick in y.ticks:
        shapes.append(f'<path class="grid" d="M{left} {y(tick)}H{right}"/>')
        place = f'x="{left - 4}" y="{y(tick) + 4}" text-anchor="end"'
        shapes.append(f"<text {place}>{tick / 1e9:g}</text>")
    corner = f"{left} {y(x.ticks[0] * bandwidth)}L{x(ridge)} {y(rate)}"
    shapes.append(f'<path class="roof" d="M{corner}H{right}"/>')
    longest = max(p.us for p in points)
    for p, speed in zip(points, speeds, strict=True):
        place = f'cx="{x(p.operations / p.bytes)}" cy="{y(speed)}"'
        style = f'r="{2 + 8 * math.sqrt(p.us / longest):.1f}" class="{"product" * p.is_product}"'
        shapes.append(f"<circle {place} {style}><title>{escape(p.name)}: {p.us:.1f} us</title>")
        shapes.append("</circle>")
    return (
        f'<svg width="{_WIDTH}" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(shapes)}'
        f'<text x="{_WIDTH / 2}" y="{bottom + 38}" text-anchor="middle">operations a byte</text>'
        f'<text transform="translate(12 {_HEIGHT / 2}) rotate(-90)">GFLOP/s</text></svg>\n'
        "<p>The line is the device's peak. Convolutions and matrix products are blue, and other "
        "kernels orange. A larger dot takes longer; point at it for its name.</p>"
    )


def _draw_table(table: Table) -> str:
    rows = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>\n"
        for i, row in enumerate(table.rows)
        for tag in ["td" if i else "th"]
    )
    return f"<h3>{escape(table.title)}</h3>\n<table>\n{''.join(rows)}</table>"


def render(
    summary: str, points: Sequence[Point], peaks: tuple[float, float], tables: Sequence[Table]
) -> str:
    """`peaks` are the operations and the bytes in a second. Without them there is no chart."""
    chart = _draw_roofline(points, *peaks) if points and all(peaks) else ""
    body = "\n".join([f"<p>{escape(summary)}</p>", chart, *map(_draw_table, tables)])
    return (
        f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>ConvNd</title>\n'
        f'<style>{_STYLE}</style>\n<div class="convnd">\n{body}\n</div>\n'
    )
