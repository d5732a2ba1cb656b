"""Batches as SQL. Many small ones are packed into a few cache files, since each file read has its price.

Every scan gives the columns asked for, then `PLACE_COLUMNS`. `_batch` and `_ordinal` say where a version is
stored; `_lb_batch` and `_lb_ordinal` say which row it is a version of, and differ only for an edited row.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from msgspec import Struct

from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.ledger.effects import Batch
from labbook.readers import NULL_TYPE, Reading, cast_sql
from labbook.readers.parts import parquet_sql
from labbook.tables.cached_files import CachedFiles, Kind
from labbook.tables.log import Act
from labbook.tables.stored import Columns
from labbook.tables.table import Table

OWN_PREFIX = "_lb_"
PLACE_COLUMNS = "_batch, _ordinal, _lb_batch, _lb_ordinal, _lb_place, _entry, _exhaustive"
ROW_ID = "printf('%012x:%d', _lb_batch, _lb_ordinal)"
VERSION_ID = "printf('%012x:%d', _batch, _ordinal)"
SMALL_BATCH_ROWS = 2_000
PACKS: tuple[tuple[int, Kind], ...] = ((1024, "packs-1024"), (32, "packs-32"))
"""How many batches make a pack, for the bulk of a table and for its end."""


def sql(name: str, /, **parts: object) -> str:
    return packaged_sql("labbook.tables", name, **parts)


def union(selects: Sequence[str]) -> str:
    return "\nUNION ALL\n".join(selects)


def listed(names: Sequence[str] | Columns) -> str:
    return ", ".join(map(identifier, names))


def batch_of(row_id: str) -> str:
    return f"('0x' || left({row_id}, 12))::BIGINT"


def ordinal_of(row_id: str) -> str:
    return f"substr({row_id}, 14)::BIGINT"


def files_sql(paths: Sequence[Path], width: int) -> str:
    """The columns become c0, c1 and so on, so that none of a user's hides `file_index` or `file_row_number`."""
    return f"{parquet_sql(paths)} AS stored({', '.join(f'c{n}' for n in range(width))})"


def per_file(values: Sequence[object], type: str) -> str:
    if len(set(values)) == 1:
        return f"{literal(values[0])}::{type}"
    return f"({literal(list(values))}::{type}[])[file_index::BIGINT + 1]"


def typed(stored: Columns, wanted: Columns, *, by_position: bool = True) -> dict[str, str]:
    """For each wanted column, SQL that gives it from a source with the stored columns."""
    found = {
        name.lower(): (f"c{n}" if by_position else identifier(name), kind)
        for n, (name, kind) in enumerate(stored.items())
    }
    values = {}
    for name, kind in wanted.items():
        source, stored_kind = found.get(name.lower(), ("", NULL_TYPE))
        values[name] = f"NULL::{kind}" if stored_kind == NULL_TYPE else cast_sql(source, stored_kind, kind)
    return values


def aliased(values: Mapping[str, str]) -> str:
    return ", ".join(f"{value} AS {identifier(name)}" for name, value in values.items())


def reading_sql(reading: Reading, columns: Columns) -> str:
    """Rows that are not in the ledger yet. `_ordinal` is the number that `reading.locate` takes."""
    start = per_file([0, *accumulate(reading.part_rows)][:-1], "BIGINT")
    files = files_sql(reading.parts, len(reading.columns))
    return f"SELECT {start} + file_row_number AS _ordinal, {aliased(typed(reading.columns, columns))} FROM {files}"


def recast(rows: str, stored: Columns, wanted: Columns, others: str = PLACE_COLUMNS) -> str:
    return f"SELECT {aliased(typed(stored, wanted, by_position=False))}, {others} FROM ({rows})"


class Segment(Struct, frozen=True):
    sql: str
    batches: list[Act[Batch]]


class _Pack(Struct, frozen=True):
    path: Path
    columns: Columns
    batches: list[Act[Batch]]


class Scanner:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.files = CachedFiles(table.store)

    def scan(self, batches: Sequence[Act[Batch]], columns: Columns) -> str:
        return union([segment.sql for segment in self.segments(batches, columns)])

    def segments(self, batches: Sequence[Act[Batch]], columns: Columns) -> list[Segment]:
        """At least one, in ledger order."""
        pieces = self._packed([act for act in batches if act.effect.parts], columns, PACKS)
        segments = []
        for _, run in groupby(pieces, key=_layout):
            alike = list(run)
            if packs := [piece for piece in alike if isinstance(piece, _Pack)]:
                segments.append(_from_packs(packs, columns))
            else:
                acts = [piece for piece in alike if isinstance(piece, Act)]
                segments.append(Segment(self._from_parts(acts, columns), acts))
        return segments or [Segment(sql("no_rows", columns=aliased(typed({}, columns))), [])]

    def _packed(
        self, batches: list[Act[Batch]], columns: Columns, sizes: Sequence[tuple[int, Kind]]
    ) -> Iterator[Act[Batch] | _Pack]:
        """Packs are cut at fixed places, so that a new or withdrawn batch changes at most one of each size."""
        if not sizes:
            yield from batches
            return
        size, kind = sizes[0]
        full = len(self._table.log.batches) // size
        for (number, is_small), run in groupby(
            batches, key=lambda act: (act.place // size, sum(act.effect.rows) <= SMALL_BATCH_ROWS)
        ):
            acts = list(run)
            if is_small and number < full and len(acts) > size // 8:
                yield self._pack(acts, columns, kind)
            else:
                yield from self._packed(acts, columns, sizes[1:])

    def _pack(self, batches: list[Act[Batch]], columns: Columns, kind: Kind) -> _Pack:
        table = self._table
        schemas = {act.effect.schema for act in batches}
        present = {name.lower() for schema in schemas for name in table.schema(schema)}
        held = {name: type for name, type in columns.items() if name.lower() in present}
        held = held or dict([next(iter(columns.items()))])

        def select(_: Path) -> str:
            alike = groupby(sorted(batches, key=_layout), key=_layout)
            rows = union([self._from_parts(list(acts), held) for _, acts in alike])
            return f"FROM ({rows}) ORDER BY _lb_place, _ordinal"

        members = [act.entry for act in batches], [act.place for act in batches]
        exhaustive = (
            [act.place for act in batches if self._is_exhaustive(act)] if table.exhaustive_files else []
        )
        depends_on = (table.name, held, members, exhaustive, table.redactions(batches))
        return _Pack(self.files.file(kind, depends_on, select), held, batches)

    def _from_parts(self, batches: Sequence[Act[Batch]], columns: Columns) -> str:
        """The batches must have one layout."""
        table, first = self._table, batches[0].effect
        stored = table.schema(first.schema)
        owners = [act for act in batches for _ in act.effect.parts]
        starts = [sum(act.effect.rows[:n]) for act in batches for n in range(len(act.effect.parts))]
        paths = table.paths(batches)
        earlier_id = f"c{len(stored)}::VARCHAR"
        return sql(
            "stored_rows",
            columns=aliased(typed(stored, columns)),
            batch=per_file([int(act.effect.id, 16) for act in owners], "BIGINT"),
            start=per_file(starts, "BIGINT"),
            row_batch=f"coalesce({batch_of(earlier_id)}, _batch)" if first.updates else "_batch",
            row_ordinal=f"coalesce({ordinal_of(earlier_id)}, _ordinal)" if first.updates else "_ordinal",
            place=per_file([act.place for act in owners], "INTEGER"),
            entry=per_file([act.entry for act in owners], "VARCHAR"),
            exhaustive=per_file([self._is_exhaustive(act) for act in owners], "BOOLEAN"),
            files=files_sql(paths, len(stored) + bool(first.updates)),
        )

    def _is_exhaustive(self, act: Act[Batch]) -> bool:
        return self._table.log.file_of(act.entry) in self._table.exhaustive_files


def _layout(piece: Act[Batch] | _Pack) -> tuple[str, bool]:
    if isinstance(piece, _Pack):
        return repr(piece.columns), False
    return piece.effect.schema, bool(piece.effect.updates)


def _from_packs(packs: Sequence[_Pack], columns: Columns) -> Segment:
    select = recast(f"FROM {parquet_sql(pack.path for pack in packs)}", packs[0].columns, columns)
    return Segment(select, [act for pack in packs for act in pack.batches])
