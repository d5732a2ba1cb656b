"""A user's condition on a table's rows, which may query other tables."""

from collections.abc import Collection
from itertools import islice
from typing import TYPE_CHECKING

from labbook import engine
from labbook.engine.catalog import FindingSource, TableSource
from labbook.errors import RefusedError
from labbook.readers.parts import files_sql
from labbook.tables.catalog import Tables
from labbook.tables.scans import sql
from labbook.tables.staging import Staging

if TYPE_CHECKING:
    from labbook.engine.connection import Connection


_IDS_AT_A_TIME = 100_000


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


def find_matching(
    draft: Staging, cursor: "Connection", tables: Tables, source: TableSource, where: str
) -> int:
    """Puts the `_row` of each valid row that meets the condition in the temporary table `matching`; counts them."""
    ids = engine.matching_rows(source.name, where, _Catalog(tables, source))
    # Handing DuckDB a long Python list is far slower than handing it a file.
    path = draft.scratch / "matching.txt"
    with path.open("w") as file:
        file.write("_row\n")
        while some := list(islice(ids, _IDS_AT_A_TIME)):
            file.write("\n".join([*some, ""]))
    return int(cursor.execute(sql("matching", file=files_sql([path]))).fetchall()[0][0])
