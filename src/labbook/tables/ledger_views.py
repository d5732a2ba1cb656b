"""`ledger.entries` and `ledger.links`: the notebook itself, for queries."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from labbook.engine.quoting import literal
from labbook.errors import RefusedError
from labbook.ledger.folder import read_wording
from labbook.ledger.objects import Objects
from labbook.readers.parts import files_sql, parquet_sql
from labbook.state import State
from labbook.tables.cached_files import CachedFiles
from labbook.tables.scans import sql
from labbook.tables.store import TableStore

_TEXT, _FLAG = "VARCHAR", "BOOLEAN"
_COLUMNS = {
    "entries": {
        "id": _TEXT,
        "name": _TEXT,
        "kind": _TEXT,
        "title": _TEXT,
        "date": "DATE",
        "recorded_at": "TIMESTAMP WITH TIME ZONE",
        "signer": _TEXT,
        "status": _TEXT,
        "data": _TEXT,
        "partly_corrected": _FLAG,
        "needs_review": _FLAG,
        "body": _TEXT,
    },
    "links": {
        "source": _TEXT,
        "source_name": _TEXT,
        "type": _TEXT,
        "target": _TEXT,
        "target_name": _TEXT,
        "keep_data": _FLAG,
    },
}


def ledger_view(name: str, state: State, objects: Objects, store: TableStore) -> str:
    view = name.lower()
    if view not in _COLUMNS:
        raise RefusedError(f"There is no ledger.{name}. There are ledger.entries and ledger.links.")

    def select(scratch: Path) -> str:
        columns, rows = _COLUMNS[view], _entries(state, objects) if view == "entries" else _links(state)
        lines = scratch / "rows.jsonl"
        lines.write_bytes(
            msgspec.json.Encoder().encode_lines([dict(zip(columns, r, strict=True)) for r in rows])
        )
        types = ", ".join(f"{literal(column)}: {literal(kind)}" for column, kind in columns.items())
        return sql("ledger_rows", file=files_sql([lines]), types=types)

    depends_on = (view, state.heads, sorted(state.set_aside), sorted(objects.tombstones.items()))
    return f"SELECT * FROM {parquet_sql([CachedFiles(store).file('ledger', depends_on, select)])}"


def _entries(state: State, objects: Objects) -> Iterator[tuple[object, ...]]:
    for entry in state.entries():
        yield (
            *(entry.id, entry.name, entry.kind, entry.title, entry.date, entry.recorded_at, entry.signer),
            *(entry.status, entry.data, "partly corrected" in entry.flags, bool(entry.needs_review)),
            read_wording(objects, state.records[entry.wordings[-1]]).body,
        )


def _links(state: State) -> Iterator[tuple[object, ...]]:
    for source, record in state.records.items():
        for link in () if source in state.set_aside else record.links:
            yield source, state.name(source), link.type, link.target, state.name(link.target), link.keep_data
