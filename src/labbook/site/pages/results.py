"""A finding's result as a chart and a table, on whichever page shows it."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import Result
from labbook.findings import Finding, display
from labbook.phrases import count
from labbook.site.charts import IntervalPlot, LinePlot, Plot, charts_of
from labbook.site.pages.moves import Cell
from labbook.stats import Estimate

_LONGEST_CELL = 300


class Shown(Struct, frozen=True):
    plots: tuple[Plot, ...]
    header: tuple[str, ...]
    rows: Sequence[Sequence[Cell]]
    numeric: tuple[bool, ...]
    notes: tuple[str, ...]
    """Counts and exclusions that no row states."""
    hidden: int


def shown(finding: Finding, rows: int) -> Shown | None:
    result = finding.result
    if result is None:
        return None
    plots, grid = charts_of(finding, rows), display.grid(result, rows)
    first = 1 if result.ranks else 0
    table = []
    for texts, values in zip(grid.rows, result.rows, strict=False):
        cells = [Cell(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…") for text in texts]
        for index, value in enumerate(values, first):
            cells[index] = Cell.of(value) if isinstance(value, Estimate) else cells[index]
        table.append(cells)
    notes = display.notes(result)
    if plots and isinstance(plots[0], LinePlot):
        notes = [*_sizes(result), *notes]
    elif plots and isinstance(plots[0], IntervalPlot) and result.ranks and len(result.rows) > 1:
        ranking = finding.definition.rank
        by = ((ranking and ranking.column) or plots[0].measure).lower()
        ranks = tuple(row[0] for row in grid.rows)
        ranked = [
            replace(p, ranks=ranks) for p in plots if isinstance(p, IntervalPlot) and p.measure.lower() == by
        ]
        plots = (*ranked, *(plot for plot in plots if plot.measure.lower() != by))
    return Shown(plots, grid.header, table, grid.numeric, tuple(notes), len(result.rows) - len(table))


def estimates(result: Result, column: int) -> list[Estimate]:
    return [row[column] for row in result.rows if isinstance(row[column], Estimate)]


def _sizes(result: Result) -> list[str]:
    """A line chart has no room for each point's n."""
    found = next(filter(None, (estimates(result, index) for index in range(len(result.columns)))), [])
    if not found:
        return []
    least, most = min(e.n for e in found), max(e.n for e in found)
    notes = [f"Each point rests on {'' if least == most else f'{least:,} to '}{count(most, 'row')}."]
    for what, left_out in (
        ("invalid trial", [e.invalid or 0 for e in found]),
        ("missing value", [e.missing for e in found]),
    ):
        if any(left_out):
            notes.append(f"A point leaves out up to {count(max(left_out), what)}.")
    return notes
