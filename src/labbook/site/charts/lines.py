"""Lines with bands: how estimates change along a sweep, or over a finding's history."""

import datetime
import math
from collections.abc import Mapping, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from labbook.findings.display import cell_text
from labbook.site.charts.axes import Axis, Tick, as_figure, thinned, tick_label, value_axis
from labbook.site.charts.intervals import caption

MOST_LINES = 12
_MOST_DOTS = 40
_MARGIN = 3
_LABEL_HEIGHT = 5.5


class Dot(Struct, frozen=True):
    x: float
    y: float
    says: str


class Line(Struct, frozen=True):
    label: str
    path: str
    band: str
    dots: tuple[Dot, ...]
    label_at: float
    """The height of its name, beside its end."""


class LinePlot(Struct, frozen=True, tag="line"):
    measure: str
    along: str
    x_ticks: tuple[Tick, ...]
    y_ticks: tuple[Tick, ...]
    lines: tuple[Line, ...]
    caption: str
    events: tuple[float, ...] = ()
    """Where corrections are marked."""


Placed = tuple[float, str, object]
"""A cell with its position and what that position is called."""


def line_plot(
    measure: str,
    along: str,
    ticks: Sequence[Tick],
    series: Mapping[str, Sequence[Placed]],
    events: Sequence[float] = (),
) -> LinePlot:
    shown = dict(list(series.items())[:MOST_LINES])
    figures = [figure for cells in shown.values() for *_, cell in cells if (figure := as_figure(cell))]
    axis = value_axis(figures, close=0.5)
    lines = _labels_apart(
        [_line(name, sorted(cells, key=lambda c: c[0]), axis) for name, cells in shown.items()]
    )
    more = f" The first {len(shown)} of {len(series):,} lines are drawn." if len(series) > len(shown) else ""
    return LinePlot(
        measure,
        along,
        thinned(ticks),
        axis.ticks,
        lines,
        caption(figures, axis, "Bands") + more,
        tuple(events),
    )


def positions(values: Sequence[object], *, dates: bool) -> tuple[list[Tick], bool]:
    """A tick for each distinct value, and whether their spacing is logarithmic."""
    numbers = [_number(value, dates) for value in values]
    spaced = (
        [n for n in numbers if n is not None] if None not in numbers else list(map(float, range(len(values))))
    )
    ordered = sorted(spaced)
    # A sweep that doubles would crowd into the left edge.
    logarithmic = (
        not dates
        and len(ordered) > 3
        and ordered[0] > 0
        and ordered[-1] >= 16 * ordered[0]
        and ordered[len(ordered) // 2] <= ordered[-1] / 4
    )
    spaced = [math.log(n) for n in spaced] if logarithmic else spaced
    low, high = min(spaced), max(spaced)
    ticks = [
        Tick(
            inset((n / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5),
            tick_label(value) if type(value) is float else cell_text(value)[:24],
        )
        for n, value in zip(spaced, values, strict=True)
    ]
    return ticks, logarithmic


def inset(share: float) -> float:
    return round(_MARGIN + share * (100 - 2 * _MARGIN), 2)


def _number(value: object, dates: bool) -> float | None:
    try:
        if dates:
            return datetime.datetime.fromisoformat(str(value)).replace(tzinfo=datetime.UTC).timestamp()
    except ValueError:
        return None
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def _line(label: str, cells: Sequence[Placed], axis: Axis) -> Line:
    path, band, dots, end = [], [], [], 100.0
    dotted = len(cells) <= _MOST_DOTS
    placed = [(x, where, cell, as_figure(cell)) for x, where, cell in cells]
    # A cell with no estimate breaks the line: it is not drawn as if it lay between its neighbours.
    for _, group in groupby(placed, key=lambda p: p[3] is not None and p[3].estimate is not None):
        upper, lower, run = [], [], []
        for x, where, cell, figure in group:
            if figure is not None and figure.estimate is not None:
                y = axis.at(figure.estimate)
                low, high = axis.span(figure) or (y, y)
                upper.append(f"{x:g},{100 - high:.5g}")
                lower.append(f"{x:g},{100 - low:.5g}")
                says = f"{label}{label and ', '}{where}: {cell_text(cell)}" if dotted else label
                run.append(Dot(x, round(100 - y, 2), says))
        if run:
            end = run[-1].y
            path.append("M" + " ".join(f"{dot.x:g},{dot.y:g}" for dot in run))
            band += [f"M{' '.join(upper + lower[::-1])}Z"] if upper != lower else []
            dots += run if dotted or len(run) == 1 else []
    return Line(label, "".join(path), "".join(band), tuple(dots), end)


def _labels_apart(lines: Sequence[Line]) -> tuple[Line, ...]:
    order = sorted(range(len(lines)), key=lambda index: lines[index].label_at)
    heights, above = {}, -_LABEL_HEIGHT
    for place, index in enumerate(order):
        lowest = 100 - (len(order) - 1 - place) * _LABEL_HEIGHT
        above = heights[index] = min(max(lines[index].label_at, above + _LABEL_HEIGHT), lowest)
    return tuple(replace(line, label_at=round(heights[index], 2)) for index, line in enumerate(lines))
