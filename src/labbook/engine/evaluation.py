"""From a query's text to its rows."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from duckdb import DuckDBPyRelation

from labbook.engine import cells, estimate_type, invalid, limits, quoting, syntax
from labbook.engine.catalog import Catalog
from labbook.engine.context import Run
from labbook.engine.planner import Planner
from labbook.engine.quoting import identifier
from labbook.engine.ranking import Leaderboard
from labbook.engine.request import Mode, Ranking
from labbook.engine.result import Column, Dropped, Result, Row, Trace
from labbook.engine.session import PREFIX, Session
from labbook.engine.syntax import Node
from labbook.errors import RefusedError
from labbook.stats import Estimate, Rank

ROWS_AT_A_TIME = 10_000
LONG_WHOLE_NUMBER = "DECIMAL(38,0)"


@contextmanager
def planned(
    sql: str,
    catalog: Catalog,
    mode: Mode,
    name: str | None = None,
    allowed_joins: Collection[str] = (),
    rank: Ranking | None = None,
    seconds: float | None = None,
) -> Iterator["Plan"]:
    session = Session(mode, catalog.folders())
    run = Run(session, catalog, Leaderboard() if rank else None)
    with session.time_limit(seconds), limits.nesting():
        yield Plan(Planner(run, syntax.parse(sql), mode, allowed_joins, (name,) if name else ()), rank)


def _invalid_in(row: Row) -> int | None:
    """Two estimates may or may not leave out the same trials."""
    counts = [cell.invalid for cell in row if isinstance(cell, Estimate)]
    some = [count for count in counts if count != 0]
    return None if not counts or len(some) > 1 else next(iter(some), 0)


class Plan:
    """A query that has passed its checks, and whose estimates are computed."""

    def __init__(self, planner: Planner, ranking: Ranking | None = None) -> None:
        self.planner, self.run, self.session, self.ranking = planner, planner.run, planner.session, ranking
        self.sql = self.session.sql(planner.plan().query)
        self.dropped: tuple[Dropped, ...] = ()
        if self.run.checks:
            self.session.rows(f"DESCRIBE {self.sql}")  # the user's own mistakes come first
            found = (each for check in dict.fromkeys(self.run.checks) for each in check())
            self.dropped = tuple(dict.fromkeys(found))

    def relation(self) -> DuckDBPyRelation:
        relation = self.session.call(lambda connection: connection.sql(self.sql))
        types = self.session.call(lambda _: relation.types)  # binds it, so that a mistake is refused now
        # On the way to pandas, DuckDB would round long ids to floats, and so make them equal.
        is_long = [str(each) == LONG_WHOLE_NUMBER for each in types]
        if not any(is_long):
            return relation
        columns = zip(map(identifier, relation.columns), is_long, strict=True)
        return relation.project(
            ", ".join(f"{name}::VARCHAR AS {name}" if text else name for name, text in columns)
        )

    def _execute(self) -> tuple[Column, ...]:
        return cells.columns(self.session.call(lambda connection: connection.execute(self.sql).description))

    def _fetch(self, count: int) -> list[Row]:
        return self.session.call(lambda connection: connection.fetchmany(count))

    def stream(self) -> tuple[tuple[Column, ...], Iterator[Row]]:
        columns = self._execute()
        convert = cells.converter(columns)
        return columns, (
            row for rows in iter(lambda: self._fetch(ROWS_AT_A_TIME), []) for row in convert(rows)
        )

    def result(self, max_rows: int | None) -> Result:
        is_finding = self.planner.mode is Mode.FINDING
        columns = self._execute()
        most = limits.MAX_FINDING_ROWS if is_finding and max_rows is None else max_rows
        raw = (
            self._fetch(most + 1)
            if most is not None
            else [row for rows in iter(lambda: self._fetch(ROWS_AT_A_TIME), []) for row in rows]
        )
        truncated = most is not None and len(raw) > most
        if truncated and max_rows is None:
            raise RefusedError(f"A finding has at most {most:,} rows. Summarise them, or add a LIMIT.")
        raw = raw[:most]
        rows = cells.converter(columns)(raw)
        counts_invalid = is_finding or bool(self.run.estimated)
        tables = sorted(self.run.tables.items())
        totals = {name: table.invalid for name, table in tables if counts_invalid and table.invalid}
        nothing_left_out = (0 if counts_invalid else None,) * len(rows)
        result = Result(
            columns=columns,
            rows=tuple(rows),
            tables=tuple(sorted(self.run.tables)),
            findings=tuple(sorted(self.run.findings)),
            left_out=self._left_out(raw, rows) if totals else nothing_left_out,
            invalid=totals,
            dropped=self.dropped,
            ranks=self._ranks(columns, raw, rows),
            trace=self._trace() if is_finding else None,
            truncated=truncated,
        )
        self.session.connection.close()
        return result

    def _left_out(self, raw: Sequence[Row], rows: Sequence[Row]) -> tuple[int | None, ...]:
        summary, unknown = self.planner.summary, (None,) * len(rows)
        groupings = [summary.grouping] if summary else self.run.estimated
        origins = [origin for each in groupings for origin in each.scope.origins]
        counted = {table.name for origin in origins for table in origin.tables}
        if any(each.invalid for name, each in self.run.tables.items() if name not in counted):
            return unknown  # a table that only a subquery reads
        if summary is None:
            return tuple(map(_invalid_in, rows))
        if summary.counted is not None:
            return tuple(row[summary.counted].invalid for row in rows)
        found = invalid.left_out(summary.grouping, summary.measured, {}, summary.condition)
        if not found.is_complete:
            return unknown
        totals = self.session.rows(summary.grouping.totals(found.rows, "count(*)")) if found.rows else []
        counts = {repr(row[1:-1]): row[-1] for row in totals}
        return tuple(counts.get(repr(tuple(row[i] for i in summary.shown)), 0) for row in raw)

    def _ranks(
        self, columns: Sequence[Column], raw: Sequence[Row], rows: Sequence[Row]
    ) -> tuple[Rank | None, ...]:
        if not (self.ranking and self.run.leaderboard):
            return ()
        choices = {column.name: i for i, column in enumerate(columns) if column.is_estimate}
        name = (
            quoting.spelled(self.ranking.column, choices)
            if self.ranking.column
            else next(iter(choices), None)
        )
        if name is None or (not self.ranking.column and len(choices) > 1):
            raise RefusedError(
                f"rank must name a column of estimates. The query has: {', '.join(choices) or 'none'}."
            )
        i = choices[name]
        tags = [(row[i] or {}).get(estimate_type.GROUP_FIELD) for row in raw]
        return self.run.leaderboard.ranks([row[i] for row in rows], tags, self.ranking.higher_is_better)

    def _trace(self) -> Trace | None:
        summary, tree = self.planner.summary, self.planner.tree
        if summary is None or all(origin.is_summary for origin in summary.grouping.scope.origins):
            return None
        where: Node | None = summary.grouping.where
        if where and PREFIX in syntax.encode(where):
            where = tree["where_clause"]
        where = syntax.all_of([where, summary.condition])
        if PREFIX in syntax.encode({"parts": [where, summary.grouping.keys]}):
            return None
        return Trace(
            select=syntax.render(
                syntax.select([syntax.STAR], tree["from_table"]) | {"cte_map": tree["cte_map"]}
            ),
            where=syntax.render_expression(where) if where else None,
            keys=tuple(zip(map(syntax.render_expression, summary.grouping.keys), summary.shown, strict=True)),
        )
