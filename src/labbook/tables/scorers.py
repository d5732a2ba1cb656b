"""In a table of evaluation logs, one task has one scorer, or `avg(score)` would pool two measures."""

from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.tables.scans import sql
from labbook.tables.table import Table

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

_LOG_COLUMNS = {"task", "task_item", "score", "scorer"}


class Scoring(Struct, frozen=True):
    scorer: str
    entries: list[str]


def holds_logs(table: Table) -> bool:
    """To put `scorer` in the key is to keep several on purpose."""
    return table.columns_in_force.keys() >= _LOG_COLUMNS and "scorer" not in table.key


def mixed_scorers(cursor: "Connection", rows: str) -> dict[str, list[Scoring]]:
    """The tasks that these rows score in more than one way."""
    mixed: dict[str, list[Scoring]] = {}
    for task, scorer, entries in cursor.execute(sql("mixed_scorers", rows=rows)).fetchall():
        mixed.setdefault(task, []).append(Scoring(scorer, entries))
    return mixed
