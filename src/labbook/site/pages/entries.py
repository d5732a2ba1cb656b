"""A page for each entry. It names nothing that other entries change, unless they link to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from msgspec import Struct

from labbook.findings.audit_note import AuditNote, Disagreement
from labbook.ledger.effects import Audit, Reaffirm, Receipt
from labbook.ledger.provenance import Redaction
from labbook.ledger.sshsig import fingerprint
from labbook.receipts import receipt_of
from labbook.site.edition import Edition, Ref
from labbook.site.pages.attachments import Attachment, attachments_of
from labbook.site.pages.chains import Chain, chain_of, standing_ends
from labbook.site.pages.effects import Deed, deeds_of
from labbook.site.pages.moves import MoveTable, move_tables
from labbook.site.prose import Prose
from labbook.site.sources import Source
from labbook.state import Entry

_MOVED_ROWS = 200
_OUTGOING = {
    "overturns": "Overturns",
    "supersedes": "Supersedes",
    "supplements": "Supplements",
    "relies_on": "Relies on",
    "reinstates": "Reinstates",
}
_INCOMING = {
    "overturns": "Overturned by",
    "supersedes": "Superseded by",
    "supplements": "Supplemented by",
    "relies_on": "Relied on by",
    "reinstates": "Reinstated by",
}


class Words(Struct, frozen=True):
    title: str
    prose: Prose
    signed_at: str
    author: str


class EntryPage(Struct, frozen=True, kw_only=True):
    id: str
    ref: Ref
    author: str
    fingerprint: str
    recorded_at: str
    flags: tuple[str, ...]
    data: str
    words: Words
    earlier: tuple[Words, ...]
    drafted_by: str | None
    withdrawn_by: tuple[Ref, ...]
    stands: tuple[Ref, ...]
    """The end of its chain of withdrawals, where that is not the next entry."""
    findings_now: tuple[str, ...]
    corrected_by: tuple[Ref, ...]
    needs_review: tuple[Ref, ...]
    reaffirmed: tuple[Words, ...]
    redactions: tuple[Redaction, ...]
    links: tuple[tuple[str, Ref], ...]
    chain: Chain | None
    deeds: tuple[Deed, ...]
    moves: tuple[MoveTable, ...]
    receipt: tuple[tuple[str, str], ...]
    audit: AuditNote | None
    disagreements: tuple[Disagreement, ...]
    attachments: tuple[Attachment, ...]


class EntryPages:
    def __init__(self, edition: Edition) -> None:
        self._edition = edition
        self._ends = standing_ends(edition)
        self._fingerprints = {key: fingerprint(key) for key in edition.authors}
        self._redactions = _redactions_by_record(edition.contents.provenance.redactions)
        self._reaffirmations = defaultdict(list)
        for record_id, effect in edition.state.effects(Reaffirm):
            self._reaffirmations[effect.target].append(record_id)
        self._views: dict[str, EntryPage] = {}

    def sources(self) -> Iterator[Source]:
        """Those that show no finding's result come first."""
        edition, later = self._edition, []
        for entry in edition.entries.values():
            if entry.withdrawn_by or entry.partly_corrected_by or edition.wording(entry.wordings[-1]).numbers:
                later.append(entry)
            else:
                yield from self._sources(entry)
        if wait := edition.contents.wait_for_results:
            wait()
        for entry in later:
            yield from self._sources(entry)

    def views(self) -> list[EntryPage]:
        """By date, once `sources` has given them all."""
        return [self._views[entry_id] for entry_id in self._edition.entries]

    def _sources(self, entry: Entry) -> list[Source]:
        view, files = self._view(entry)
        self._views[entry.id], ref = view, view.ref
        # Search results show the title alone, and must not pass a fallen entry off as standing.
        title, weight = (f"[{ref.status}] {ref.title}", 0.3) if ref.fallen else (ref.title, 1)
        return [
            *files,
            self._edition.templates.page(unquote(ref.url), "entry.html", title, view, search=weight),
        ]

    def _view(self, entry: Entry) -> tuple[EntryPage, list[Source]]:
        """And its attachments."""
        edition = self._edition
        state, ref = edition.state, edition.ref(entry.id)
        record, latest = state.records[entry.id], state.records[entry.wordings[-1]]
        kinds = {type(effect) for effect in record.effects}
        wording = edition.contents.drafts.get(entry.id) or edition.wording(entry.wordings[-1])
        attached = list(
            attachments_of(edition.objects, unquote(ref.url), wording.attachments, latest.attachments)
        )
        prose = edition.prose(wording.body, wording.numbers, [file for file, _ in attached])
        receipt = receipt_of(state, edition.objects, entry.id) if Receipt in kinds else None
        audit = edition.contents.audits.of_entry(entry.id) if Audit in kinds else None
        redactions = tuple(dict.fromkeys(r for w in entry.wordings for r in self._redactions.get(w, ())))
        raised = {
            "numbers changed": prose.stale,
            "partial": receipt and receipt.end and receipt.end.partial,
            "redacted": redactions,
            "draft": entry.id in edition.contents.drafts,
        }
        ends = self._ends.get(entry.id, ())
        view = EntryPage(
            id=entry.id,
            ref=ref,
            author=edition.authors[entry.signer],
            fingerprint=self._fingerprints[entry.signer],
            recorded_at=entry.recorded_at,
            flags=(*entry.flags, *(flag for flag, is_raised in raised.items() if is_raised)),
            data=entry.data,
            words=Words(wording.title, prose, latest.recorded_at, edition.authors[latest.signer]),
            earlier=tuple(map(self._words, entry.wordings[:-1])),
            drafted_by=wording.drafted_by,
            withdrawn_by=edition.refs(entry.withdrawn_by),
            stands=edition.refs(end for end in ends if end not in entry.withdrawn_by),
            findings_now=self._findings_moved((*entry.withdrawn_by, *ends, *entry.partly_corrected_by)),
            corrected_by=edition.refs(entry.partly_corrected_by if entry.data == "in force" else ()),
            needs_review=edition.refs(entry.needs_review),
            reaffirmed=tuple(map(self._words, self._reaffirmations.get(entry.id, ()))),
            redactions=redactions,
            links=links_of(edition, entry, incoming=True),
            chain=chain_of(edition, entry) if entry.links or entry.backlinks else None,
            deeds=tuple(deeds_of(edition, entry.id)) if kinds else (),
            moves=move_tables(edition, edition.moves(entry.id), _MOVED_ROWS),
            receipt=tuple(receipt.facts()) if receipt else (),
            audit=audit,
            disagreements=edition.contents.audits.disagreements(entry.id)
            if audit and edition.publishes_rows_of((audit.table, *audit.quotes))
            else (),
            attachments=tuple(file for file, _ in attached),
        )
        return view, [source for _, source in attached if source]

    def _words(self, record_id: str) -> Words:
        edition = self._edition
        record = edition.state.records[record_id]
        wording = edition.wording(record_id)
        prose = edition.prose(wording.body, wording.numbers)
        return Words(wording.title, prose, record.recorded_at, edition.authors[record.signer])

    def _findings_moved(self, entries: Sequence[str]) -> tuple[str, ...]:
        if not entries:
            return ()
        names = {move.finding for entry_id in entries for move in self._edition.moves(entry_id)}
        standing = self._edition.all_findings
        return tuple(sorted(name for name in names if name in standing and standing[name].result))


def links_of(edition: Edition, entry: Entry, *, incoming: bool) -> tuple[tuple[str, Ref], ...]:
    links = [(_OUTGOING[link.type], link.target) for link in entry.links]
    if incoming:
        links += [(_INCOMING[link.type], link.source) for link in entry.backlinks]
    return tuple((says, edition.ref(other)) for says, other in links)


def _redactions_by_record(redactions: Sequence[Redaction]) -> Mapping[str, list[Redaction]]:
    found = defaultdict(list)
    for redaction in redactions:
        for record_id in redaction.entries:
            found[record_id].append(redaction)
    return found
