"""Runs users' SQL on a Catalog, inside DuckDB's sandbox. Each function imports DuckDB only when it is called."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from labbook.engine.catalog import Catalog, FindingSource, TableSource
from labbook.engine.request import Mode, Ranking
from labbook.engine.result import Column, Dropped, Reads, Result, Row, same_value

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

__all__ = [
    "Catalog", "Column", "Dropped", "FindingSource", "Mode", "Ranking", "Reads", "Result", "Row", "TableSource",
    "check", "fingerprint", "holds", "reads", "relation", "row_condition", "run", "same_value",
    "stream", "write_matching",
]  # fmt: skip


def run(
    sql: str,
    catalog: Catalog,
    mode: Mode = Mode.AD_HOC,
    *,
    name: str | None = None,
    allowed_joins: Collection[str] = (),
    rank: Ranking | None = None,
    max_rows: int | None = None,
    seconds: float | None = None,
) -> Result:
    """The query's whole result, or its first `max_rows` rows. `name` is the finding's own, to refuse a cycle."""
    from labbook.engine import evaluation

    with evaluation.planned(sql, catalog, mode, name, allowed_joins, rank, seconds) as plan:
        return plan.result(max_rows)


def stream(sql: str, catalog: Catalog, mode: Mode = Mode.AD_HOC) -> tuple[tuple[Column, ...], Iterator[Row]]:
    """The columns, and the rows as `run` gives them but a few at a time."""
    from labbook.engine import evaluation

    with evaluation.planned(sql, catalog, mode) as plan:
        return plan.stream()


def relation(sql: str, catalog: Catalog, mode: Mode = Mode.AD_HOC) -> "DuckDBPyRelation":
    """The query as a lazy DuckDB relation, in which an estimate is a struct."""
    from labbook.engine import evaluation

    with evaluation.planned(sql, catalog, mode) as plan:
        return plan.relation()


def holds(claim: str, result: Result) -> bool | None:
    """The three-valued AND of a condition over the result's rows; None if there are no rows."""
    from labbook.engine import conditions

    return conditions.holds(claim, result)


def row_condition(condition: str, columns: Mapping[str, str]) -> str:
    """A user's condition on one row of these columns (name: type) as SQL that is safe to embed and never NULL."""
    from labbook.engine import conditions

    return conditions.row_condition(condition, columns)


def write_matching(table: str, condition: str, catalog: Catalog, path: Path) -> int:
    """Counts the valid rows that meet the condition, which may query other tables.

    Their `_row` and `_entry` go to a new Parquet file, which must lie in one of the catalog's folders.
    """
    from labbook.engine import conditions

    return conditions.write_matching(table, condition, catalog, path)


def check(sql: str) -> None:
    """Refuses a query that could not be a finding whatever the tables hold."""
    from labbook.engine import permissions, syntax

    permissions.check(syntax.parse(sql), Mode.FINDING)


def reads(sql: str) -> Reads:
    from labbook.engine import names

    return names.reads(sql)


def fingerprint(sql: str) -> str:
    """The same for two queries or conditions that differ only in layout, comments and the case of keywords.

    It may change with sqlglot's version, so compare fingerprints made by one process and store none.
    """
    from labbook.engine import canonical

    return canonical.fingerprint(sql)
