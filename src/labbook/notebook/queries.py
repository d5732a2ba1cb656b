"""Ad hoc SQL. It reads the notebook, and can never change it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from labbook.notebook.base import NotebookBase

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from labbook.engine import Column, Mode, Result, Row


class QueryOperations(NotebookBase):
    def query(
        self,
        sql: str,
        /,
        *,
        as_of: str | None = None,
        max_rows: int | None = None,
        mode: "Mode | None" = None,
        seconds: float | None = None,
    ) -> "Result":
        """The result, with each estimate as an Estimate. `Mode.CONFINED` keeps the query from reading files."""
        import duckdb  # noqa: F401 (before the snapshot, whose files a command is looking at meanwhile)

        from labbook import engine
        from labbook.findings.views import ShownResult

        catalog = self._snapshot(as_of).findings.catalog
        result = engine.run(sql, catalog, mode or engine.Mode.AD_HOC, max_rows=max_rows, seconds=seconds)
        return ShownResult.of(result)

    def stream(self, sql: str, /, *, as_of: str | None = None) -> "tuple[tuple[Column, ...], Iterator[Row]]":
        """The columns and the rows of a result that is too large to hold."""
        from labbook import engine

        return engine.stream(sql, self._snapshot(as_of).findings.catalog)

    def sql(self, sql: str, /, *, as_of: str | None = None) -> "DuckDBPyRelation":
        """A DuckDB relation, for `.df()`, `.pl()`, `.arrow()` or `.fetchall()`. An estimate is a struct."""
        from labbook import engine

        return engine.relation(sql, self._snapshot(as_of).findings.catalog)

    def sql_names(self, *, as_of: str | None = None) -> list[str]:
        """The tables and the findings that a query can read."""
        findings = self._snapshot(as_of).findings
        return [*sorted(findings.catalog.table_names()), *(f"findings.{name}" for name in findings.names())]

    @property
    def sql_history_file(self) -> Path:
        """In the cache, so that a redaction also clears the queries that were typed to find the text."""
        return self._cache.folder / "sql-history"
