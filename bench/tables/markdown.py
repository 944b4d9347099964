# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Formats results as the tables of the page."""

from collections.abc import Sequence

from ..cases import LAYOUTS
from ..model_results import Model, Row, get_ms, list_routes
from ..report import Result, format_number, mean, summarize

_DENSE = {"dense1d": "dense 1-D", "dense2d": "dense 2-D", "dense3d": "dense 3-D"}
_CLASSES = _DENSE | {"rank4": "4-D"}


def format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _format_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(map(format_row, [heading, ["---"] * len(heading), *rows]))


def _format_ms(row: Row | None) -> str:
    if ms := get_ms(row):
        return format_number(ms, 2 if ms < 10 else 1)
    return "failed" if row else "-"


def _compare_on_gpu(model: Model, route: str) -> list[str]:
    if not (pair := model.get_pair(route)):
        return ["-"] * 4
    peer, ours = pair
    without_graph = min(row["without_graph_ms"] for row in model.peers.values())
    return [
        f"{without_graph / ours['without_graph_ms']:.2f}",
        f"{(get_ms(ours) or 0) / ours['floor_ms']:.1f}",
        f"{ours['peak_mb']:,} / {peer['peak_mb']:,}",
        f"{ours['setup_s']:.0f} / {peer['setup_s']:.0f}",
    ]


def format_models(models: list[Model]) -> str:
    peers, routes = sorted({peer for model in models for peer in model.peers}), list_routes(models)
    heading = ["model", *(f"{peer}, ms" for peer in peers)]
    rows = [[f"`{m.name}`", *(_format_ms(m.peers.get(peer)) for peer in peers)] for m in models]
    totals = [[f"**{name}**", *[""] * len(peers)] for name in ("mean", "median")]
    for route in routes:
        ratios = [model.get_ratio(route) for model in models]
        heading += [f"`{route}`, ms" if len(routes) > 1 else "ours, ms", "ratio"]
        for row, model, ratio in zip(rows, models, ratios, strict=True):
            row += [_format_ms(model.ours.get(route)), format_number(ratio, 2)]
        for row, figure in zip(totals, summarize(ratios), strict=False):
            row += ["", f"**{figure}**"]
    if len(routes) == 1 and any(row["floor_ms"] for m in models for row in m.ours.values()):
        heading += ["ratio with no graph", "time / floor", "peak MB, ours / peer's"]
        heading += ["first call in s, ours / peer's"]
        rows = [row + _compare_on_gpu(m, routes[0]) for row, m in zip(rows, models, strict=True)]
        totals = [row + [""] * 4 for row in totals]
    return _format_table(heading, rows + totals * (len(models) > 1))


def _count(results: list[Result]) -> str:
    """A layer that failed on either side is in no mean, so the count shows it."""
    names = {result.case.name for result in results}
    failed = {result.case.name for result in results if not result.ratio}
    return f"{len(names - failed)} of {len(names)}" if failed else str(len(names))


def _summarize_layout(results: list[Result], layout: str) -> str:
    ratios = [result.ratio for result in results if result.case.layout == layout]
    return " / ".join(summarize(ratios)) if ratios else ""


def format_classes(results: list[Result]) -> str:
    layouts = [layout for layout in LAYOUTS if any(r.case.layout == layout for r in results)]
    groups = {
        _CLASSES.get(kind, kind): [result for result in results if result.case.kind == kind]
        for kind in sorted({result.case.kind for result in results})
    }
    groups["**all dense**"] = [result for result in results if result.case.kind in _DENSE]
    groups["**all**"] = results
    heading, rows = ["class", "layers"], []
    for layout in layouts:
        heading += [f"channels {layout}: mean / median / worst", "time / floor"]
    for name, group in groups.items():
        row = [name, _count(group)]
        for layout in layouts:
            floor = mean([result.over_floor for result in group if result.case.layout == layout])
            row += [_summarize_layout(group, layout), format_number(floor, 2)]
        rows += [row] if group else []
    return _format_table(heading, rows)


def format_variant(results: list[Result]) -> list[str]:
    """The last cells of a row."""
    return [_count(results), *(_summarize_layout(results, layout) for layout in LAYOUTS)]
