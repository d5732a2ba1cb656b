"""Nothing counts twice: the checks that rows pass on their way into a table."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.engine.quoting import identifier
from labbook.errors import RefusedError
from labbook.tables.doubles import SUSPECTS_A_ROUND, as_text, described, equal, suspects
from labbook.tables.redacted_rows import RedactedRows
from labbook.tables.rows import Rows, any_null
from labbook.tables.scans import listed, sql, union
from labbook.tables.scorers import mixed_scorers
from labbook.tables.table import Table

if TYPE_CHECKING:
    from labbook.engine.connection import Connection


class Arrival(Struct, frozen=True, kw_only=True):
    table: Table
    cursor: "Connection"
    rows: str
    """SQL for them, with `_ordinal` and `_valid`."""
    count: int
    key: tuple[str, ...]
    compared: tuple[str, ...]
    """The columns in which a repeat equals the row that it repeats."""
    locate: Callable[[int], str]
    texts: tuple[str, ...]
    """Where there is no key, the compared columns of text."""
    is_update: bool

    def comparable(self, rows: str) -> str:
        """CSV cannot tell an empty text from a missing one, so the same rows as JSON must not pass for new."""
        blanks = ", ".join(f"nullif({name}, '') AS {name}" for name in map(identifier, self.texts))
        return f"SELECT * REPLACE ({blanks}) FROM ({rows})" if blanks else rows

    def count_invalid(self) -> int:
        [(count,)] = self.cursor.execute(f"SELECT count(*) FROM ({self.rows}) WHERE NOT _valid").fetchall()
        return int(count)

    def check_own_key(self) -> None:
        """Among its valid rows, the key is never null and never repeated."""
        key, valid = self.key, f"FROM ({self.rows}) WHERE _valid"
        if not key:
            return
        keyless = f"SELECT min(_ordinal), count(*) FROM ({valid}) WHERE {any_null(key)}"
        [(first, count)] = self.cursor.execute(keyless).fetchall()
        if count:
            raise RefusedError(
                f"{_start(self.locate(first))} has no value for the key ({', '.join(key)})"
                f"{f', nor have {count - 1:,} more rows' if count > 1 else ''}. Fill it in, or choose another key."
            )
        for suspect in suspects(self.cursor, key, self.count, valid):
            query = sql("first_double", text=as_text(key), names=listed(key), rows=valid, suspect=suspect)
            for values, (one, other) in self.cursor.execute(query).fetchall():
                raise RefusedError(
                    f"{_start(self.locate(one))} and {self.locate(other)} have the same key "
                    f"({described(key, values)}). Remove one, or add the column that tells them apart to the key."
                )

    def check_repeats(self, ours: str, rows: Rows, theirs: str) -> None:
        """Both are scans of rows as they were recorded, and `theirs` is some of `rows`."""
        if not self.compared:
            return
        if found := self._meeting(self.compared, self.comparable(ours), self.comparable(theirs)):
            count, place, entry, _ = found
            raise RefusedError(
                f"These rows repeat rows in force in table {self.table.name} ({count}); one is {place}, which {entry} "
                f"recorded. {self._if_same_file(entry)} If these "
                f"really are new trials, add --append{' and give them keys of their own' * bool(self.key)}."
            )
        if (gone := rows.gone_corrected()) and (found := self._meeting(self.compared, ours, gone)):
            count, place, entry, _ = found
            raise RefusedError(
                f"These rows were regraded or invalidated, and then removed by {entry} ({count}); one is {place}. "
                f"They would come back without their corrections. To keep those, update their file with "
                f"`--overturns {entry}`. To take the rows as new trials, add --append."
            )
        if self.table.has_rewritten_rows:
            self._check_redacted_repeats(ours, rows, theirs)

    def _if_same_file(self, entry: str) -> str:
        if self.is_update:
            return f"If this file now holds that entry's rows too, add `--supersedes {entry}`."
        return f"If this is that entry's file, grown or edited, add `--update {entry}`."

    def _check_redacted_repeats(self, ours: str, rows: Rows, theirs: str) -> None:
        """A row that lost cells to a redaction no longer equals its repeat."""
        redacted = RedactedRows(self.cursor, rows, theirs)
        if found := redacted.first_restored(redacted.rows, ours, redacted.alike(self.compared)):
            row, column, entry = found[0], found[1], self.table.state.name(found[2])
            raise RefusedError(
                f"{_start(self.locate(row))} repeats a row of {entry}, but for {column}, which was redacted there. "
                f"{self._if_same_file(entry)} If these really are new trials, add --append."
            )

    def check_key_against(self, graded: str) -> None:
        ours, theirs = (f"FROM ({rows}) WHERE _valid" for rows in (self.rows, graded))
        if found := self._meeting(self.key, ours, theirs):
            count, place, entry, values = found
            raise RefusedError(
                f"These rows have keys that table {self.table.name} holds already ({count}); one is {place} "
                f"({described(self.key, values)}), which {entry} recorded. If this is that entry's file, grown or "
                f"edited, add `--update {entry}`. If it replaces that file, add `--supersedes {entry}`. New "
                "trials need keys of their own, even with --append."
            )

    def check_scorers(self, recorded: str) -> None:
        shown = "SELECT task, score, scorer, {} AS _entry FROM ({})"
        both = union([shown.format("''", self.rows), shown.format("_entry", recorded)])
        for task, scorings in mixed_scorers(self.cursor, both).items():
            ours = next((each for each in scorings if "" in each.entries), None)
            theirs = next(each for each in scorings if each is not ours)
            if ours:
                entry = self.table.state.name(theirs.entries[-1])
                raise RefusedError(
                    f"The task {task} is scored by {ours.scorer} here and by {theirs.scorer} in {entry}, and the "
                    f"two must not pool. Add `--score {theirs.scorer}` if this log has it, name the task apart "
                    "with `--set task=NAME`, or use another table."
                )

    def _meeting(
        self, names: Sequence[str], ours: str, theirs: str
    ) -> tuple[str, str, str, list[str | None]] | None:
        """How many of our rows equal one of theirs, and of one: its place, their entry, its key."""
        # Equal rows have equal keys, and a key is far less to read than a transcript.
        for suspect in suspects(self.cursor, self.key or names, self.count, ours, theirs) if names else ():
            query = sql(
                "first_meeting",
                names=listed(names),
                text=as_text(self.key),
                ours=ours,
                theirs=theirs,
                equal=equal(names, "ours", "theirs"),
                suspect=suspect,
            )
            [(count, first, entry, values)] = self.cursor.execute(query).fetchall()
            if count:
                many = f"{'at least ' * (self.count > SUSPECTS_A_ROUND)}{count:,} of {self.count:,}"
                return many, self.locate(first), self.table.state.name(entry), values
        return None


def _start(place: str) -> str:
    return "R" + place[1:] if place.startswith("row ") else place
