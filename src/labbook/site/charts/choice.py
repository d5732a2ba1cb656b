"""Which charts suit a result, where its author has not said."""

import re
from collections import defaultdict
from collections.abc import Sequence

from labbook.engine import Result
from labbook.findings import Chart, Finding
from labbook.findings.display import cell_text, key_text
from labbook.site.charts.axes import as_figure
from labbook.site.charts.intervals import IntervalPlot, interval_plot
from labbook.site.charts.lines import MOST_LINES, LinePlot, Placed, line_plot, positions

Plot = IntervalPlot | LinePlot
_MOST_PLOTS = 4
_LEAST_STEPS = 4
# Numbers that name things: a line through them would suggest a trend.
_NAMING = re.compile(r"(^|_)(id|seed|trial|fold|index|task|item|case|run)$", re.IGNORECASE)


def charts_of(finding: Finding, rows: int) -> tuple[Plot, ...]:
    """An interval plot draws at most `rows` rows."""
    result, chart = finding.result, finding.definition.chart or Chart()
    if result is None or not result.rows or chart.type == "none":
        return ()
    places = {name.lower(): index for index, name in enumerate(result.names)}
    x, y, series = (places.get(name.lower()) if name else None for name in (chart.x, chart.y, chart.series))
    stated = (index for index in (series, x) if index is not None)
    keys = [i for i in dict.fromkeys([*stated, *(places[key.lower()] for key in finding.keys)]) if i != y]
    measures = [y] if y is not None else _measures(result, keys)
    if not any(as_figure(row[index]) for row in result.rows for index in measures):
        return ()
    along = _sweep(result, keys, x, forced=chart.type == "line") if chart.type != "interval" else None
    if along is not None:
        return tuple(
            _lines(result, along, [k for k in keys if k != along], m) for m in measures[:_MOST_PLOTS]
        )
    if len(result.rows) == 1:
        return _single_row(result, keys, measures, stated=chart != Chart())
    labels = [label or f"row {number}" for number, label in enumerate(_labels(result, keys), 1)]
    return tuple(
        interval_plot(result.names[m], list(zip(labels, (row[m] for row in result.rows), strict=True)), rows)
        for m in measures[:_MOST_PLOTS]
    )


def _measures(result: Result, keys: Sequence[int]) -> list[int]:
    estimates = [index for index, column in enumerate(result.columns) if column.is_estimate]
    numbers = (i for i in range(len(result.columns)) if i not in keys and _is_numeric(result, i))
    return estimates or list(numbers)[:1]


def _is_numeric(result: Result, index: int) -> bool:
    kinds = {type(row[index]) for row in result.rows} - {type(None)}
    return bool(kinds) and kinds <= {int, float}


def _is_date(result: Result, index: int) -> bool:
    return result.columns[index].type.startswith(("DATE", "TIMESTAMP"))


def _sweep(result: Result, keys: Sequence[int], x: int | None, *, forced: bool) -> int | None:
    """The column that a line would run along."""

    def steps(index: int) -> int:
        return len({cell_text(row[index]) for row in result.rows})

    def suits(index: int) -> bool:
        others = [key for key in keys if key != index]
        lines = len(set(_labels(result, others)))
        return (
            (_is_numeric(result, index) or _is_date(result, index))
            and not _NAMING.search(result.names[index])
            and all(row[index] is not None for row in result.rows)
            and lines <= MOST_LINES
            and (forced or min(steps(index), len(result.rows) / lines + 1) >= _LEAST_STEPS)
        )

    candidates = keys if x is None else [x]
    fallback = candidates[-1] if forced and candidates else None
    return max(filter(suits, candidates), key=steps, default=fallback)


def _lines(result: Result, along: int, keys: Sequence[int], measure: int) -> LinePlot:
    values = {repr(row[along]): row[along] for row in result.rows}
    ticks, logarithmic = positions(list(values.values()), dates=_is_date(result, along))
    at = dict(zip(values, ticks, strict=True))
    name = result.names[along]
    series: defaultdict[str, list[Placed]] = defaultdict(list)
    for row, label in zip(result.rows, _labels(result, keys), strict=True):
        placed = at[repr(row[along])].at, f"{name} {cell_text(row[along])}", row[measure]
        series[label].append(placed)
    ordered = sorted(ticks, key=lambda tick: tick.at)
    return line_plot(result.names[measure], name + " (log scale)" * logarithmic, ordered, series)


def _single_row(
    result: Result, keys: Sequence[int], measures: Sequence[int], stated: bool
) -> tuple[Plot, ...]:
    """Shares go on one axis and differences on another. Any other figure has a unit of its own."""
    row = result.rows[0]
    groups: defaultdict[object, list[tuple[str, object]]] = defaultdict(list)
    for index in measures:
        if (figure := as_figure(row[index])) and (stated or result.columns[index].is_estimate):
            groups[index if figure.scale == "number" else figure.scale].append(
                (result.names[index], row[index])
            )
    return tuple(interval_plot(_labels(result, keys)[0], cells, len(cells)) for cells in groups.values())


def _labels(result: Result, keys: Sequence[int]) -> list[str]:
    """One for each row. Keys that would read alike are written in full, or their rows would make one line."""
    named = [{result.columns[index].name: row[index] for index in keys} for row in result.rows]
    short = list(map(key_text, named))
    full = [", ".join(f"{name}={value!r}" for name, value in key.items()) for key in named]
    return short if len(set(short)) == len(set(full)) else full
