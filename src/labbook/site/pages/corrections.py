"""Every correction with what it moved, and what still needs review."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from labbook.ledger.effects import RowChange, Version
from labbook.ledger.provenance import Redaction
from labbook.ledger.record import RULINGS
from labbook.site.edition import Edition, Ref
from labbook.site.pages.effects import Deed
from labbook.site.pages.entries import EntryPage, links_of
from labbook.site.pages.moves import MoveTable, move_tables
from labbook.site.prose import Prose
from labbook.site.sources import Source

_MOVED_ROWS = 6
_TABLES_SHOWN = 4
ON_A_PAGE = 25


class Correction(Struct, frozen=True, kw_only=True):
    id: str
    ref: Ref
    author: str
    recorded_at: str
    flags: tuple[str, ...] = ()
    prose: Prose = Prose()
    links: tuple[tuple[str, Ref], ...] = ()
    deeds: tuple[Deed, ...] = ()
    moves: tuple[MoveTable, ...]
    also_moved: tuple[str, ...]
    moves_redacted: bool


class Open(Struct, frozen=True):
    ref: Ref
    flags: tuple[str, ...]
    because_of: tuple[Ref, ...]


class CorrectionsPage(Struct, frozen=True):
    corrections: Sequence[Correction]
    older_part: int
    part: int | None
    to_review: Sequence[Open] = ()
    findings: Sequence[tuple[str, str]] = ()
    """Those that are contested or broken, and which."""
    redactions: Sequence[Redaction] = ()


def corrections_of(edition: Edition, entries: Sequence[EntryPage]) -> list[Correction]:
    """Newest first."""
    views, state = {view.id: view for view in entries}, edition.state
    found = []
    for record_id, record in state.records.items():
        if record_id in state.set_aside or not (
            record.moves or record.links or record.effects or record.kind == "correction"
        ):
            continue
        if _corrects(edition, record_id):
            found.append(_correction(edition, record_id, views.get(record_id)))
    return sorted(found, key=lambda correction: correction.ref.date)[::-1]


def corrections_pages(
    edition: Edition, entries: Sequence[EntryPage], found: Sequence[Correction]
) -> Iterator[Source]:
    waiting = {"needs review", "contested", "wording contested", "numbers changed"}
    to_review = [
        Open(view.ref, flags, view.needs_review)
        for view in reversed(entries)
        if view.flags and not view.ref.fallen and (flags := tuple(f for f in view.flags if f in waiting))
    ]
    failing = [
        (f.name, f.status) for f in edition.all_findings.values() if f.status in ("contested", "broken")
    ]
    # Older ones go to parts that are cut from the oldest on, so that a new correction changes none of them.
    parts = max(0, len(found) // ON_A_PAGE - 1)
    page, oldest_first = edition.templates.page, found[::-1]
    for part in range(1, parts + 1):
        view = CorrectionsPage(oldest_first[(part - 1) * ON_A_PAGE : part * ON_A_PAGE][::-1], part - 1, part)
        yield page(
            f"corrections/part-{part}/", "corrections.html", f"Corrections, part {part}", view, search=0
        )
    latest = oldest_first[parts * ON_A_PAGE :][::-1]
    view = CorrectionsPage(latest, parts, None, to_review, failing, edition.contents.provenance.redactions)
    yield edition.templates.section("corrections/", "corrections.html", view)


def _corrects(edition: Edition, record_id: str) -> bool:
    record = edition.state.records[record_id]
    if record.kind == "correction" or any(link.type in RULINGS for link in record.links):
        return True
    if any(isinstance(effect, RowChange) for effect in record.effects):
        return True
    # A finding's first version corrects nothing; a later one does if it moved what was published.
    is_version = any(isinstance(effect, Version) for effect in record.effects)
    return any(
        move.before and (not is_version or move.rows_moved or move.flipped)
        for move in edition.moves(record_id)
    )


def _correction(edition: Edition, record_id: str, view: EntryPage | None) -> Correction:
    entry = edition.entry(record_id)
    tables = move_tables(edition, edition.moves(record_id), _MOVED_ROWS)
    shown = max(_TABLES_SHOWN, sum(table.loud for table in tables))
    return Correction(
        id=record_id,
        ref=edition.ref(record_id),
        author=edition.authors[entry.signer],
        recorded_at=entry.recorded_at,
        flags=view.flags if view else (),
        prose=view.words.prose if view else Prose(),
        links=links_of(edition, entry, incoming=False),
        deeds=view.deeds if view else (),
        moves=tables[:shown],
        also_moved=tuple(table.finding for table in tables[shown:]),
        moves_redacted=edition.moves_were_redacted(record_id),
    )
