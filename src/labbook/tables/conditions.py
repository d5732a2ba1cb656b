"""A user's condition on a table's rows, which may query other tables."""

import os
from collections.abc import Collection

from labbook import engine
from labbook.engine.catalog import FindingSource, TableSource
from labbook.errors import RefusedError
from labbook.readers.parts import parquet_sql
from labbook.tables.catalog import Tables
from labbook.tables.staging import Staging


class _Catalog:
    """The notebook's tables, with one of them as the caller describes it."""

    def __init__(self, tables: Tables, source: TableSource) -> None:
        self._tables = tables
        self._source = source

    def folders(self) -> Collection[str]:
        return self._tables.folders()

    def table_names(self) -> Collection[str]:
        return self._tables.table_names()

    def table(self, name: str) -> TableSource:
        return self._source if name.lower() == self._source.name else self._tables.table(name)

    def finding(self, name: str) -> FindingSource:
        raise RefusedError(f"A condition on rows cannot read findings.{name}. Query the tables themselves.")

    def ledger_view(self, name: str) -> str:
        return self._tables.ledger_view(name)


def find_matching(draft: Staging, tables: Tables, source: TableSource, where: str) -> tuple[str, int]:
    """A file, as SQL, with the `_row` and `_entry` of each valid row that meets the condition; and their number."""
    path = draft.scratch / f"matching-{os.urandom(8).hex()}.parquet"
    return parquet_sql([path]), engine.write_matching(source.name, where, _Catalog(tables, source), path)
