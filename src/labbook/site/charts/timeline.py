"""A finding's values over time, with a numbered mark at each entry that moved them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from labbook.findings import Series
from labbook.findings.display import key_text
from labbook.site.charts.axes import Tick, as_figure
from labbook.site.charts.lines import LinePlot, Placed, inset, line_plot

_MOST_PLOTS = 2


def timelines_of(moved: Sequence[Series], numbers: Mapping[str, int]) -> tuple[LinePlot, ...]:
    """`numbers` gives each entry's place in the history that is listed beside the chart."""
    marked = sorted(
        {p.entry for s in moved for p in s.points if p.entry and p.entry in numbers}, key=numbers.__getitem__
    )
    step = 1 / (len(marked) + 0.5)
    at = {entry: (index + 0.5) * step for index, entry in enumerate(marked)}
    shift = {"before": -step * 0.08, "after": step * 0.08}
    by_column: defaultdict[tuple[str, str], dict[str, list[Placed]]] = defaultdict(dict)
    for series in moved:
        cells: list[Placed] = []
        for point in series.points:
            if point.entry is None:
                cells.append((inset(1), "today", point.value))
            elif point.entry in at:
                where = f"{point.when} {numbers[point.entry]}"
                cells.append((inset(at[point.entry] + shift[point.when]), where, point.value))
        if cells and series.points[0].when == "before":
            cells.insert(0, (max(inset(0), cells[0][0] - 30 * step), *cells[0][1:]))
        # A new version may give a column another meaning, and then its values share no axis.
        scales = {figure.scale for *_, cell in cells if (figure := as_figure(cell))}
        if len(scales) == 1:
            by_column[series.column, scales.pop()][key_text(series.key)] = cells
    ticks = [Tick(inset(at[entry]), str(numbers[entry])) for entry in marked]
    labelled = [*(tick for tick in ticks if tick.at < 82), Tick(inset(1), "today")]
    with_intervals = sorted(by_column.items(), key=lambda item: item[0][1] == "number")
    return tuple(
        line_plot(
            column,
            "Each red mark is an entry of the history below",
            labelled,
            lines,
            [t.at for t in ticks],
        )
        for (column, _), lines in with_intervals[:_MOST_PLOTS]
    )
