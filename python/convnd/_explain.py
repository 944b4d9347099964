# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Shows what a call ran: its regions, their kernels, and what was left to the framework."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _files, _page
from ._database import hold_only
from ._recording import LeftOp, record

# For a whole region. Each kernel gets a quarter of it.
_BENCH_MS = 40
_WIDEST_CELL = 48


@dataclass(frozen=True)
class Kernel:
    """The launches that compute one fused op. The work and the floor are None if unknown."""

    modules: tuple[str, ...]
    names: tuple[str, ...]
    # Above 1 for a bundle: small ops of any layers, which share a launch on a GPU.
    members: int
    # These two are empty unless it is a convolution or a matrix product.
    schedule: str
    key: str
    schedule_source: str
    # Why it was not fused into a neighbour.
    apart: tuple[str, ...]
    us: float
    floor_us: float | None
    operations: float | None
    bytes: float | None
    peak_operations_per_second: float | None
    peak_bytes_per_second: float | None


@dataclass(frozen=True)
class Region:
    """A compiled function. `us` is the time of one of its `calls`."""

    name: str
    device: str
    calls: int
    us: float
    kernels: tuple[Kernel, ...]


def _read_kernel(layer: Any) -> Kernel:
    # Importers name an op by its module, a slash, and the op itself.
    modules = [name.rpartition("/")[0].strip("/") or name for name in layer["names"]]
    return Kernel(
        modules=tuple(dict.fromkeys(modules or [layer["location"]])),
        names=tuple(kernel["name"] for kernel in layer["kernels"] if not kernel["setup"]),
        members=layer["members"],
        schedule=layer["schedule"],
        key=layer["key"],
        schedule_source=layer["schedule_source"],
        apart=tuple(layer["apart"]),
        us=layer["median_us"],
        floor_us=layer["floor_us"],
        operations=layer.get("operations"),
        bytes=layer.get("bytes"),
        peak_operations_per_second=layer.get("peak_operations_per_second"),
        peak_bytes_per_second=layer.get("peak_bytes_per_second"),
    )


def _align(rows: Sequence[Sequence[str]]) -> list[str]:
    """The last column is neither padded nor cut."""
    cut = [
        [cell if len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 3] + "..." for cell in cells]
        for *cells, _ in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cut, strict=True)]
    return [
        "  ".join(["", *map(str.ljust, cells, widths), row[-1]]).rstrip()
        for cells, row in zip(cut, rows, strict=True)
    ]


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` gives. It prints as a table."""

    regions: tuple[Region, ...]
    left: tuple[LeftOp, ...]

    @property
    def kernels(self) -> list[Kernel]:
        return [kernel for region in self.regions for kernel in region.kernels]

    @property
    def us(self) -> float:
        """The time of the regions. What was left to the framework is not timed."""
        return sum(region.calls * region.us for region in self.regions)

    @property
    def floor_us(self) -> float:
        """The least time of the convolutions and matrix products, whoever runs them."""
        ours = sum(r.calls * (k.floor_us or 0) for r in self.regions for k in r.kernels if k.key)
        rate, bandwidth = self._get_peaks()
        if not rate or not bandwidth:
            return ours
        return ours + 1e6 * sum(max(op.operations / rate, op.bytes / bandwidth) for op in self.left)

    def write_html(self, path: _files.FilePath) -> None:
        """Writes a page with a roofline chart and the tables, which needs no other file."""
        with _files.replace(path) as file:
            file.write(self._repr_html_().encode())

    def _get_peaks(self) -> tuple[float, float]:
        kernels = [kernel for kernel in self.kernels if kernel.key] or self.kernels
        return (
            max((k.peak_operations_per_second or 0 for k in kernels), default=0),
            max((k.peak_bytes_per_second or 0 for k in kernels), default=0),
        )

    def _summarise(self) -> str:
        floor = f"; the floor of the products is {self.floor_us:.1f} us" * bool(self.floor_us)
        return (
            f"{_count(len(self.regions), 'region')} with {_count(len(self.kernels), 'kernel')}: "
            f"{self.us:.1f} us{floor}. {_count(len(self.left), 'op')} left to the framework."
        )

    def _tabulate(self) -> list[_page.Table]:
        tables = []
        for region in self.regions:
            rows = [("modules", "us", "x floor", "kernel", "schedule")]
            for k in region.kernels:
                ratio = f"{k.us / k.floor_us:.1f}" if k.floor_us else ""
                note = k.schedule + ", tuned" * (k.schedule_source == "tuning")
                bundled = f"{k.members} small ops in one launch" * (k.members > 1)
                note = note or bundled or "; ".join(k.apart)
                rows.append((", ".join(k.modules), f"{k.us:.1f}", ratio, ", ".join(k.names), note))
            calls = f", {region.calls} times" * (region.calls > 1)
            title = f"Region {region.name} on {region.device}: {region.us:.1f} us{calls}"
            tables.append(_page.Table(title, rows))
        if self.left:
            counts = Counter((op.op, op.reason) for op in self.left)
            first = {(op.op, op.reason): op.name for op in reversed(self.left)}
            left = [(op, str(n), first[op, reason], reason) for (op, reason), n in counts.items()]
            heading = "op", "count", "first at", "why"
            tables.append(_page.Table("Left to the framework", [heading, *left]))
        return tables

    def __repr__(self) -> str:
        tables = ["\n".join([table.title, *_align(table.rows)]) for table in self._tabulate()]
        return "\n\n".join([*tables, self._summarise()])

    def _repr_html_(self) -> str:
        points = [
            _page.Point(", ".join(k.modules), k.operations, k.bytes, k.us, bool(k.key))
            for k in self.kernels
            if k.operations and k.bytes and k.us
        ]
        return _page.render(self._summarise(), points, self._get_peaks(), self._tabulate())


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def explain(model: Callable[..., Any], /, *inputs: Any, **keywords: Any) -> Explanation:
    """Calls `model` once, and then times each kernel of the compiled functions that ran."""
    recording, regions = record(model, inputs, keywords), []
    for (function, shapes), calls in recording.calls.items():
        # The database may have changed since the function was compiled, or be another machine's.
        with hold_only(function._session.tuned) as database:
            flags = "explain", "bench", f"bench-ms={_BENCH_MS}", f"tuning-db={database}"
            report = function._report(shapes, *flags)
        # Those without launches only prepare weights.
        kernels = tuple(k for k in map(_read_kernel, report.get("layers", [])) if k.names)
        device = function.device + f" ({report['chip']})" * bool(report["chip"])
        regions.append(Region(function.name, device, calls, report["median_us"], kernels))
    return Explanation(tuple(regions), tuple(recording.left))
