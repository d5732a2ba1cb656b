"""A file that was recorded before, grown or edited: which rows stay, which are edited, added and retired."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labbook.engine.quoting import literal
from labbook.errors import RefusedError
from labbook.ledger.effects import Retire
from labbook.ledger.objects import RedactedError
from labbook.phrases import count
from labbook.readers import Reading
from labbook.readers.parts import parquet_sql
from labbook.tables.catalog import Tables
from labbook.tables.conditions import find_matching
from labbook.tables.doubles import shares
from labbook.tables.patches import row_ids
from labbook.tables.redacted_rows import RedactedRows
from labbook.tables.rows import Rows, any_null
from labbook.tables.scans import (
    ROW_ID,
    VERSION_ID,
    aliased,
    files_sql,
    listed,
    reading_sql,
    sql,
    typed,
    union,
)
from labbook.tables.staging import Staging, put_all, write_rows
from labbook.tables.stored import Columns, Delta, Invalidation
from labbook.tables.table import Table

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

_ROWS_A_PASS, _MOST_PASSES = 3_000_000, 8


class Update:
    """The temporary table `earlier` lists the stored rows that may have changed.

    `pairs` says how each that matched a row of the file did: whole, shared, key, or rerun.
    """

    def __init__(
        self,
        draft: Staging,
        cursor: "Connection",
        table: Table,
        file: str,
        reading: Reading,
        columns: Columns,
    ) -> None:
        self._draft = draft
        self._cursor = cursor
        self._table = table
        self._reading = reading
        self._earlier = Rows(table, columns, file)
        self._whole_file = self._file = reading_sql(reading, columns)
        self._as_read = reading_sql(reading, reading.columns)
        self.remarks: list[str] = []

    def match(self, tables: Tables, reset: Collection[str]) -> Delta:
        """`reset` are columns that `--set` gives a new value, which says nothing about which row is which."""
        table, earlier, cursor = self._table, self._earlier, self._cursor
        had = {name.lower() for act in earlier.batches for name in table.schema(act.effect.schema)}
        has = {name.lower() for name in self._reading.columns}
        compared = [name for name in earlier.columns if name.lower() in had | has]
        kept = [name for name in compared if name.lower() in (had & has).difference(reset)]
        whole = _fingerprint(compared)
        dropped = ", ".join(name for name in earlier.columns if name.lower() in had - has)
        uneven = self._set_unchanged_aside(compared)
        most = min(uneven, self._count_earlier())
        could_pair = most > 0 and self._pair("whole", whole) < most
        redacted = None
        if could_pair and any(map(table.is_rewritten, earlier.batches)):
            unpaired = f"FROM ({earlier.recorded}) SEMI JOIN earlier USING (_batch, _ordinal)"
            redacted = RedactedRows(cursor, earlier, unpaired)
            self._pair_redacted(redacted, compared)
        if could_pair and kept and len(kept) < len(compared):
            shared = _fingerprint(kept)
            if dropped and not table.key:
                self._refuse_lookalikes(shared, whole, dropped)
            self._pair("shared", shared)
        if could_pair and table.key:
            # Of several attempts at one key, an edit belongs to the one that stands.
            key = f"if({any_null(table.key)}, NULL, {_fingerprint(table.key)})"
            self._pair("key", key, order="_valid DESC, _lb_place DESC, _ordinal DESC")
            self._find_reruns(tables)
        if redacted:
            self._refuse_restoring(redacted, kept)
        if dropped:
            self.remarks.append(f"The file no longer has {dropped}, so its rows have no value there.")
        [counts] = cursor.execute(
            sql("update_counts", even=self._reading.rows - uneven, uneven=uneven)
        ).fetchall()
        return Delta(**dict(zip(Delta.__struct_fields__, counts, strict=True)))

    @property
    def arriving(self) -> str:
        """The rows to store as they will stand, with `_valid`."""
        patch = self._earlier.patch
        return patch.judged(patch.corrected(self._versions(self._file)))

    @property
    def arriving_as_recorded(self) -> str:
        return self._versions(self._file)

    def of_other_files(self, rows: str) -> str:
        places = ", ".join(str(act.place) for act in self._earlier.batches)
        return f"FROM ({rows}) WHERE _lb_place NOT IN ({places})"

    def staying(self, rows: str) -> str:
        return f"SELECT * FROM ({rows}) ANTI JOIN ({sql('update_leaving')}) USING (_batch, _ordinal)"

    def write_rows(self) -> dict[Path, int]:
        columns = self._reading.columns
        versions = self._versions(self._as_read)
        select = sql("update_rows", columns=listed(columns), row_id=ROW_ID, versions=versions)
        return write_rows(self._draft, self._cursor, select, self._reading)

    def retirements(self) -> list[Retire]:
        leaving = sql("update_leaving")
        [(retired, entries)] = self._cursor.execute(
            f"SELECT count(*), list(DISTINCT _entry) FROM ({leaving})"
        ).fetchall()
        if not retired:
            return []
        select = f"SELECT {VERSION_ID} AS _row FROM ({leaving}) ORDER BY _batch, _ordinal"
        parts = put_all(self._draft, write_rows(self._draft, self._cursor, select, retired))
        return [Retire(table=self._table.name, touches=self._table.in_order(entries), parts=parts)]

    def _set_unchanged_aside(self, compared: Sequence[str]) -> int:
        """Narrows both sides to the rows that may have changed, and counts those of the file."""
        earlier, reading, hashed = self._earlier, self._reading, f"hash({listed(compared)})"
        weight = f"(({_fingerprint(compared)} >> 65)::BIGINT | 1)"
        sides = {"hashed": hashed, "recorded": earlier.recorded}
        self._cursor.execute("CREATE TEMP TABLE uneven (_lb_hashed UBIGINT)")
        for share in shares(hashed, min(_MOST_PASSES, reading.rows // _ROWS_A_PASS + 1)):
            self._cursor.execute(sql("update_uneven", weight=weight, share=share, file=self._file, **sides))
        self._cursor.execute(sql("update_sides", graded=earlier.graded, **sides))
        lines = f"SELECT _ordinal FROM ({self._file}) WHERE {hashed} IN (FROM uneven)"
        select = f"FROM ({self._as_read}) SEMI JOIN ({lines}) USING (_ordinal)"
        parts = write_rows(self._draft, self._cursor, select, reading)
        if not parts:
            self._file, self._as_read = (f"FROM ({rows}) WHERE false" for rows in (self._file, self._as_read))
            return 0
        stored = {"_ordinal": "BIGINT"} | reading.columns
        files = files_sql(list(parts), len(stored))
        self._file, self._as_read = (
            f"SELECT c0 AS _ordinal, {aliased(typed(stored, columns))} FROM {files}"
            for columns in (earlier.columns, reading.columns)
        )
        return sum(parts.values())

    def _count_earlier(self) -> int:
        return int(self._cursor.execute("SELECT count(*) FROM earlier").fetchall()[0][0])

    def _pair(self, how: str, fingerprint: str, order: str = "_lb_place, _ordinal", among: str = "") -> int:
        sides = {"recorded": among or self._earlier.recorded, "file": self._file}
        query = sql("update_pairs", how=how, print=fingerprint, order=order, **sides)
        return int(self._cursor.execute(query).fetchall()[0][0])

    def _pair_redacted(self, redacted: RedactedRows, compared: Sequence[str]) -> None:
        """A row that differs only where it was redacted stands as it is."""
        for marked, rows in redacted.by_markers():
            rest = [name for name in compared if name not in marked]
            if kept := self._pair("whole", _fingerprint(rest) if rest else "0", among=rows):
                self.remarks.append(
                    f"What was redacted from {', '.join(marked)} stays so in {count(kept, 'row')}."
                )

    def _refuse_restoring(self, redacted: RedactedRows, shared: Sequence[str]) -> None:
        """A re-run is a new trial, and is free to have any cell."""
        edited = (
            f"FROM ({redacted.rows}) JOIN pairs USING (_batch, _ordinal) WHERE _lb_how IN ('shared', 'key')"
        )
        retired = f"FROM ({redacted.rows}) ANTI JOIN pairs USING (_batch, _ordinal)"
        added = f"FROM ({self._file}) WHERE _ordinal NOT IN (SELECT _lb_line FROM pairs)"
        found = redacted.first_restored(edited, self._file, "old._lb_line = new._ordinal")
        if found := found or redacted.first_restored(retired, added, redacted.alike(shared)):
            row, column, entry = found
            raise RefusedError(
                f"The {column} of {self._reading.locate(row)} may be what was redacted from "
                f"{self._table.state.name(entry)}, and this update would store it again. Leave such cells "
                "empty in the file, or write [redacted] in place of the text. Or give new rows to "
                "`labbook record` by themselves, and new values to `labbook regrade`."
            )

    def _refuse_lookalikes(self, shared: str, whole: str, dropped: str) -> None:
        sides = {"recorded": self._earlier.recorded, "file": self._whole_file}
        if self._cursor.execute(sql("update_lookalikes", shared=shared, whole=whole, **sides)).fetchall():
            raise RefusedError(
                f"The file no longer has {dropped}, and without that some corrected rows cannot be told from "
                "others. Put it back, or record the file afresh with --supersedes in place of --update."
            )

    def _versions(self, file: str) -> str:
        return sql("update_versions", file=file)

    def _find_reruns(self, tables: Tables) -> None:
        """An edited invalid trial is a new trial, unless what made it invalid still holds."""
        cursor, patch = self._cursor, self._earlier.patch
        if not patch.may_have_invalid:
            return
        edited = sql("update_candidates", rows=self._versions(self._file))
        # The rule is asked about the new version alone, without the invalidations of the old.
        uncorrected = f"SELECT * REPLACE (false AS _lb_invalidated) FROM ({patch.corrected(edited)})"
        [(found,)] = cursor.execute(f"CREATE TEMP TABLE candidates AS {patch.judged(uncorrected)}").fetchall()
        if not found:
            return
        cursor.execute(sql("update_still_invalid"))
        if patch.invalidations:
            self._reapply_invalidations(tables)
        cursor.execute(sql("update_reruns"))

    def _reapply_invalidations(self, tables: Tables) -> None:
        table, cursor = self._table, self._cursor
        rows = Rows(table, self._earlier.columns)
        path = self._draft.scratch / "candidates.parquet"
        cursor.execute(
            sql(
                "write_cached", select="SELECT * REPLACE (true AS _valid) FROM candidates", file=literal(path)
            )
        )
        trials = union([rows.for_queries(rows.trials), rows.for_queries(f"FROM {parquet_sql([path])}")])
        source = replace(rows.source(), trials=trials)
        for act in rows.patch.invalidations:
            query = sql("update_listed", ids=row_ids(table, [act]), row_id=ROW_ID)
            if not cursor.execute(query).fetchall()[0][0]:
                continue
            still = "true"
            try:
                where = table.load(act.effect.details, Invalidation).where
                matching, _ = find_matching(self._draft, tables, source, where)
                still = f"_row IN (SELECT _row FROM {matching})"
            except (RefusedError, RedactedError):
                name = table.state.name(act.entry)
                self.remarks.append(
                    f"The condition of {name} can no longer be run, so its rows stay invalid."
                )
            cursor.execute(f"INSERT INTO still_invalid SELECT _ordinal FROM listed WHERE {still}")


def _fingerprint(names: Sequence[str]) -> str:
    """128 bits, so that equal fingerprints need no second look."""
    return f"md5_number(to_json(row({listed(names)})))"
