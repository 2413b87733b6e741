"""Draws the charts as SVG. Only numbers and our own words go into them."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from html import escape
from typing import Callable, Iterator, Sequence

from ..text import amount, percent, size, span_list
from .job import WAITS, Job, Totals, Window

MOST_BLOCKS = 64
SHADES = 8  # page.css has a colour for each
_SIDE = 448  # of a plot, in pixels
_LEFT = 64


@dataclass(frozen=True)
class Axis:
    """Cuts the ranks into blocks that are few enough to tell apart."""

    ranks: int

    @property
    def block(self) -> int:
        return math.ceil(self.ranks / MOST_BLOCKS)

    @property
    def blocks(self) -> int:
        return math.ceil(self.ranks / self.block)

    def label(self, index: int) -> str:
        return span_list([range(self.ranks)[index * self.block:(index + 1) * self.block]])

    def ticks(self, length: float) -> Iterator[tuple[float, int]]:
        """The position and number of the ranks that get a label."""
        step = next(factor * 10 ** power for power in range(10) for factor in (1, 2, 5)
                    if self.ranks <= factor * 10 ** power * (10 if self.ranks < 10000 else 5))
        for rank in range(0, self.ranks, step):
            yield (rank + 0.5) * length / (self.blocks * self.block), rank


@dataclass(frozen=True)
class Metric:
    name: str
    column: int  # of a flow
    show: Callable[[float], str]


OPERATIONS = Metric("operations", 1, amount)
BYTES = Metric("bytes", 2, size)


@dataclass(frozen=True)
class Heat:
    """A block holds its busiest member, not the mean, so that a hot spot shows at any size."""

    cells: dict[tuple[int, int], int]  # by block of origins and block of targets
    received: dict[int, tuple[int, int]]  # by block: the most that one rank got, and that rank

    @staticmethod
    def of(windows: Sequence[Window], metric: Metric, axis: Axis) -> "Heat":
        rows = defaultdict(list)
        for window in windows:
            for origin, flows in window.traffic():
                rows[origin].append(flows)
        cells: dict[tuple[int, int], int] = {}
        totals: Counter[int] = Counter()
        block = axis.block
        for origin, flow_lists in rows.items():
            sent: Counter[int] = Counter()
            for flows in flow_lists:
                for flow in flows:
                    sent[flow[0]] += flow[metric.column]
            totals.update(sent)
            for target, value in sent.items():
                cell = origin // block, target // block
                if value > cells.get(cell, 0):
                    cells[cell] = value
        ascending = sorted((value, rank) for rank, value in totals.items() if value)
        return Heat(cells, {rank // block: (value, rank) for value, rank in ascending})


def _box(x: float, y: float, width: float, height: float, style: str, tip: str = "") -> str:
    title = f"<title>{escape(tip)}</title>" if tip else ""
    return (f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f'class="{style}">{title}</rect>')


def _text(x: float, y: float, text: object, style: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}">{escape(str(text))}</text>'


def _svg(width: int, height: int, description: str, parts: Sequence[str]) -> str:
    return (f'<svg viewBox="0 0 {width} {height}" width="{width}" role="img" '
            f'aria-label="{description}">{"".join(parts)}</svg>')


def _rank_labels(axis: Axis, length: float, y: float, name: str) -> list[str]:
    return [*(_text(_LEFT + x, y + 16, rank) for x, rank in axis.ticks(length)),
            _text(_LEFT + length / 2, y + 34, name)]


def _shade(value: int, least: float, most: int) -> int:
    return min(SHADES - 1, int(SHADES * math.log(value / least) / math.log(most / least)))


def _legend(y: float, least: float, most: int, metric: Metric) -> list[str]:
    left, width = _LEFT + 128, 24
    return [*(_box(left + shade * width, y, width, 12, f"shade{shade}") for shade in range(SHADES)),
            _text(left - 6, y + 10, metric.show(least), "end"),
            _text(left + SHADES * width + 6, y + 10, metric.show(most), "start")]


def heat_map(job: Job, windows: Sequence[Window], metric: Metric) -> str:
    """Origins down, targets across, and above them what each target received."""
    axis = Axis(job.size)
    heat = Heat.of(windows, metric, axis)
    if not heat.cells:
        return ""
    # A scale of at least tenfold keeps even traffic from looking uneven.
    most = max(heat.cells.values())
    least = min(*heat.cells.values(), most / 10)
    cell, top, bars = _SIDE / axis.blocks, 80, 48
    busiest, busiest_rank = max(heat.received.values())
    parts = [_text(_LEFT, 14, f"{metric.name.capitalize()} received; the most is "
                   f"{metric.show(busiest)}, by rank {busiest_rank}", "start"),
             _box(_LEFT, top, _SIDE, _SIDE, "plot")]
    for index, (value, rank) in heat.received.items():
        height = max(1, bars * value / busiest)
        parts.append(_box(_LEFT + (index + 0.1) * cell, top - 6 - height, 0.8 * cell, height, "bar",
                          f"rank {rank} received {metric.show(value)}"))
    gap = 1 if axis.blocks <= 32 else 0
    for (origin, target), value in sorted(heat.cells.items()):
        x, y, shade = _LEFT + target * cell, top + origin * cell, _shade(value, least, most)
        parts.append(_box(x + gap, y + gap, cell - gap, cell - gap, f"shade{shade}",
                          f"{axis.label(origin)} to {axis.label(target)}: {metric.show(value)}"))
        if axis.blocks <= 8:
            parts.append(_text(x + cell / 2, y + cell / 2 + 4, metric.show(value),
                               "figure on-dark" if shade >= SHADES / 2 else "figure"))
    parts += [_text(_LEFT - 6, top + y + 4, rank, "end") for y, rank in axis.ticks(_SIDE)]
    parts.append(f'<g transform="translate(14 {top + _SIDE // 2}) rotate(-90)">'
                 f'{_text(0, 0, "origin rank")}</g>')
    parts += _rank_labels(axis, _SIDE, top + _SIDE, "target rank")
    parts += _legend(top + _SIDE + 46, least, most, metric)
    return _svg(_LEFT + _SIDE + 16, top + _SIDE + 64, f"{metric.name} between ranks", parts)


def time_shares(totals: Totals) -> dict[str, float]:
    """The share of each wait, scaled to fit where threads waited side by side."""
    whole = max(totals.seconds * 1e9, sum(totals.counters[wait] for wait in WAITS), 1)
    return {wait: totals.counters[wait] / whole for wait in WAITS}


def time_chart(job: Job) -> str:
    """A column for each block of ranks, with its waits stacked from the bottom."""
    axis, width, top, height = Axis(job.size), 2 * _SIDE + 96, 10, 180
    blocks: defaultdict[int, Totals] = defaultdict(Totals)
    for rank in job.ranks:
        blocks[rank.rank // axis.block].add(rank.counters, rank.seconds)
    column = width / axis.blocks
    parts = [_text(_LEFT - 6, top + height * (1 - mark) + 4, percent(mark), "end")
             for mark in (0, 0.25, 0.5, 0.75, 1)]
    for index, totals in blocks.items():
        x, y = _LEFT + (index + 0.06) * column, float(top + height)
        parts.append(_box(x, top, 0.88 * column, height, "rest"))
        for wait, part in time_shares(totals).items():
            y -= part * height
            parts.append(_box(x, y, 0.88 * column, part * height, wait,
                              f"rank {axis.label(index)}: {percent(part)} for {WAITS[wait]}"))
    parts += _rank_labels(axis, width, top + height, "rank")
    return _svg(_LEFT + width + 16, top + height + 40, "time spent waiting, by rank", parts)
