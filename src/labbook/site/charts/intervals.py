"""An interval plot: a row for each estimate, on one axis."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.findings.display import cell_text
from labbook.site.charts.axes import Axis, Tick, as_figure, value_axis
from labbook.stats import Estimate

_SIZE = re.compile("n=|exhaustive")


class Mark(Struct, frozen=True):
    label: str
    value: str
    interval: str = ""
    counts: str = ""
    at: float | None = None
    span: tuple[float, float] | None = None
    bounded: tuple[bool, bool] = (True, True)
    worst: tuple[float, float] | None = None
    """Where it could lie, had the invalid trials all gone one way."""
    bar_from: float | None = None
    """A figure with no sampling error is drawn as a bar from zero."""


class IntervalPlot(Struct, frozen=True, tag="interval"):
    measure: str
    ticks: tuple[Tick, ...]
    marks: tuple[Mark, ...]
    caption: str
    hidden: int
    ranks: tuple[str, ...] = ()


def interval_plot(measure: str, cells: Sequence[tuple[str, object]], limit: int) -> IntervalPlot:
    figures = [figure for _, cell in cells if (figure := as_figure(cell))]
    axis = value_axis(figures, close=0.15)
    marks = [_mark(label, cell, axis) for label, cell in cells[:limit]]
    # What every row would repeat is said once.
    counts = [mark.counts.split(", ") for mark in marks]
    shared = [
        part for part in counts[0] if _SIZE.match(part) and len(marks) > 1 and all(part in c for c in counts)
    ]
    notes = [
        *(f"In each row, {part}." for part in shared if part != "exhaustive"),
        caption(figures, axis, "Lines"),
        "Dotted: the range had every invalid trial gone one way."
        if any(mark.worst for mark in marks)
        else "",
    ]
    brief = (", ".join(part for part in parts if part not in shared) for parts in counts)
    shown = tuple(replace(mark, counts=text) for mark, text in zip(marks, brief, strict=True))
    return IntervalPlot(measure, axis.ticks, shown, " ".join(filter(None, notes)), len(cells) - len(marks))


def caption(figures: Sequence[Estimate], axis: Axis, shapes: str) -> str:
    levels = sorted({f.level for f in figures if not f.exhaustive and f.estimate is not None})
    parts = ["Percentage points."] if any(f.scale == "points" for f in figures) else []
    if levels:
        parts.append(f"{shapes} are {' or '.join(f'{level * 100:.6g}%' for level in levels)} intervals.")
    elif any(f.n and f.exhaustive for f in figures):
        parts.append("Every case was run, so there is no sampling error.")
    return " ".join([*parts, axis.note]).strip()


def _mark(label: str, cell: object, axis: Axis) -> Mark:
    figure = as_figure(cell)
    if figure is None:
        return Mark(label, "no value")
    text = figure.text
    if figure.estimate is None:
        return Mark(label, text.value, counts=text.counts)
    worst = None
    if figure.worst_low is not None and figure.worst_high is not None and figure.invalid:
        worst = axis.at(figure.worst_low), axis.at(figure.worst_high)
    return Mark(
        label,
        text.value if cell is figure else cell_text(cell),
        text.interval,
        text.counts,
        at=axis.at(figure.estimate),
        span=axis.span(figure),
        bounded=(figure.low is not None, figure.high is not None),
        worst=worst,
        bar_from=axis.at(0) if figure.exhaustive and axis.low <= 0 <= axis.high else None,
    )
