"""Working out what moved between two evaluations of a finding."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from labbook.engine import Result, same_value
from labbook.findings.display import cell_text
from labbook.findings.finding import Finding
from labbook.findings.move import Change, Move, RowMove, Side, Value
from labbook.findings.row_keys import key_columns, keyed
from labbook.findings.versions import Versions
from labbook.stats import Estimate

MAX_ROWS = 100
MAX_CHANGES = 1_000
MAX_CHARACTERS = 200
RANK = "(rank)"
OWN_ENTRY = "(this entry)"


class Labelled(Struct, frozen=True):
    """A result row, split into its key and the rest."""

    identity: bytes
    key: dict[str, Any]
    cells: dict[str, Any]


def move_between(
    before: Finding | None, after: Finding | None, versions: Versions, own_entry: str | None = None
) -> Move | None:
    """None if nothing moved. A record cannot hold its own id, so `own_entry` is written as a fixed word."""
    findings = [finding for finding in (before, after) if finding]
    results = [finding.result for finding in findings if finding.result]
    keys = key_columns(*results) if results else ()
    old, new = (labelled(f.result, keys) if f and f.result else [] for f in (before, after))
    rows: list[RowMove] = []
    moved = unmoved = changes = 0
    for was, now in _paired(old, new):
        columns = _differing(was, now)
        if was and now and not columns:
            unmoved += 1
            continue
        moved += 1
        if len(rows) < MAX_ROWS and changes < MAX_CHANGES:
            rows.append(_row_move(was, now, columns, own_entry))
            changes += len(columns)
    if not moved and side(before) == side(after):
        return None
    return Move(
        finding=findings[0].name,
        before=side(before),
        after=side(after),
        rows=tuple(rows),
        rows_moved=moved,
        rows_unmoved=unmoved,
        claim_changed=not versions.same_sql(findings[0].definition.claim, findings[-1].definition.claim),
    )


def side(finding: Finding | None) -> Side | None:
    if finding is None:
        return None
    return Side(finding.status, finding.version, finding.verdict, bool(finding.waiting_for))


def labelled(result: Result, keys: tuple[str, ...]) -> list[Labelled]:
    rows, names = [], result.names
    for index, (identity, row) in enumerate(keyed(result, keys)):
        cells = dict(zip(names, row, strict=True))
        if result.ranks:
            cells[RANK] = str(rank) if (rank := result.ranks[index]) else None
        rows.append(Labelled(identity, {name: cells.pop(name) for name in keys}, cells))
    return rows


def signed_value(cell: object, own_entry: str | None = None) -> Value:
    if cell is None or isinstance(cell, Estimate | int | float):
        return cell
    text = OWN_ENTRY if cell == own_entry else cell_text(cell)
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 3] + "..."


def _paired(old: list[Labelled], new: list[Labelled]) -> Iterator[tuple[Labelled | None, Labelled | None]]:
    """Rows that share a key are taken in order."""
    unmatched: defaultdict[bytes, deque[Labelled]] = defaultdict(deque)
    for row in old:
        unmatched[row.identity].append(row)
    for row in new:
        waiting = unmatched.get(row.identity)
        yield waiting.popleft() if waiting else None, row
    yield from ((row, None) for rows in unmatched.values() for row in rows)


def _differing(was: Labelled | None, now: Labelled | None) -> list[str]:
    old, new = was.cells if was else {}, now.cells if now else {}
    return [name for name in new | old if not same_value(old.get(name), new.get(name))]


def _row_move(was: Labelled | None, now: Labelled | None, columns: list[str], own: str | None) -> RowMove:
    old, new = was.cells if was else {}, now.cells if now else {}
    key = now.key if now else was.key if was else {}
    return RowMove(
        {name: signed_value(cell, own) for name, cell in key.items()},
        "changed" if was and now else "added" if now else "removed",
        tuple(
            Change(
                name,
                signed_value(old.get(name)),
                signed_value(new.get(name), own),
                absent="before" if name not in old else "after" if name not in new else None,
            )
            for name in columns
        ),
    )
