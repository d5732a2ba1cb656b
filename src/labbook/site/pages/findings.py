"""The home page, and a page for each finding."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.findings import Event, Finding, Series
from labbook.findings.audit_note import AuditNote
from labbook.site.charts import LinePlot, timelines_of
from labbook.site.edition import Edition, Ref
from labbook.site.pages.attachments import Attachment
from labbook.site.pages.methods import methods_of
from labbook.site.pages.moves import MoveTable, move_tables
from labbook.site.pages.results import Shown, shown
from labbook.site.pages.rows import rows_behind
from labbook.site.prose import Prose
from labbook.site.sources import Source

ROWS_AT_HOME = 20
ROWS_ON_ITS_PAGE = 500
_MOVED_ROWS = 8
_STEPS_IN_FULL = 20
"""An older step's before and after is on its entry's page."""
_GROUNDS_SHOWN = 200
# The engine's own reasons can quote cells and paths, so the site gives these.
_WHY_NO_NUMBER = {
    "withdrawn": "It no longer stands, and has no current value.",
    "contested": "Merged branches disagree about it or its rows. It shows no number until an entry settles that.",
    "broken": "Its query fails on the rows as they stand, so it shows no number.",
}


class Card(Struct, frozen=True, kw_only=True):
    finding: Finding
    url: str
    title: Prose
    prose: Prose
    why_no_number: str
    because_of: tuple[Ref, ...]
    corrected: Ref | None
    audits: tuple[tuple[AuditNote, Ref], ...]
    needs_review: bool


class Step(Struct, frozen=True):
    event: Event
    ref: Ref
    moves: tuple[MoveTable, ...]


class FindingPage(Struct, frozen=True, kw_only=True):
    card: Card
    limits: tuple[Prose, ...]
    rests_on: tuple[Ref, ...]
    more_grounds: int
    history: tuple[Step, ...]
    moved: tuple[Series, ...]
    behind: dict[int, str]
    """The page of rows behind each result row that has one."""
    signed: Ref | None
    author: str
    as_of: str
    """The date of the newest entry that shaped it."""
    notebook: str
    address: str


class Worked(Struct, frozen=True):
    result: Shown | None
    methods: list[tuple[str, str, str]]
    timelines: tuple[LinePlot, ...]


class Home(Struct, frozen=True):
    name: str
    description: str
    standing: Sequence[Card]
    apart: Sequence[Card]
    corrections: int
    entries: bool
    knows_all_moves: bool
    """If not, a finding that shows no correction may still have had one."""


def cards_of(edition: Edition, attached: Mapping[str, Sequence[Attachment]]) -> list[Card]:
    """`attached` is by entry."""
    return [
        _card(edition, each, attached.get(each.entry or "", ())) for each in edition.all_findings.values()
    ]


def finding_pages(edition: Edition, cards: Sequence[Card], corrections: int) -> Iterator[Source]:
    page, settings = edition.templates.page, edition.settings
    standing = [card for card in cards if card.finding.status == "current"]
    apart = [card for card in cards if card.finding.status != "current"]
    home = Home(
        name=settings.name,
        description=settings.description,
        standing=standing,
        apart=apart,
        corrections=corrections,
        entries=bool(edition.entries),
        knows_all_moves=not any(map(edition.moves_were_redacted, edition.state.records)),
    )
    yield edition.templates.section("", "home.html", home, fetch=_results_at_home)
    for card in cards:
        behind = dict(rows_behind(edition, card.finding, card.url))
        yield from behind.values()
        view = _page(
            edition, card, {row: source.path.removesuffix("index.md") for row, source in behind.items()}
        )
        status = card.finding.status
        title = str(card.title) if status == "current" else f"[{status}] {card.title}"
        yield page(card.url, "finding.html", title, view, search=2, fetch=_worked)


def why_no_number(finding: Finding) -> str:
    if finding.waiting_for:
        return f"It is waiting for data: nothing has been recorded in {', '.join(finding.waiting_for)} yet."
    return _WHY_NO_NUMBER.get(finding.status, "")


def _card(edition: Edition, finding: Finding, attached: Sequence[Attachment]) -> Card:
    corrected = edition.findings.last_corrected(finding.name)
    audits = edition.contents.audits.of_finding(finding) if finding.result else ()
    return Card(
        finding=finding,
        url=f"findings/{finding.name}/",
        title=edition.prose(finding.definition.title),
        prose=edition.prose(finding.definition.prose, None, attached),
        why_no_number=why_no_number(finding),
        because_of=edition.refs(finding.because_of),
        corrected=edition.ref(corrected) if corrected else None,
        audits=tuple((note, edition.ref(note.entry)) for note in audits),
        needs_review=bool(finding.entry and edition.entry(finding.entry).needs_review),
    )


def _page(edition: Edition, card: Card, behind: dict[int, str]) -> FindingPage:
    finding, findings = card.finding, edition.findings
    events, grounds = findings.history(finding.name), findings.rests_on(finding.name)
    history = tuple(
        Step(
            replace(event, move=None),
            edition.ref(event.entry),
            move_tables(
                edition, [event.move] if event.move else [], _MOVED_ROWS if age <= _STEPS_IN_FULL else 0
            ),
        )
        for age, event in zip(range(len(events), 0, -1), events, strict=True)
    )
    records = edition.state.records
    shaped = (records[entry_id].date for entry_id in (*grounds, *(event.entry for event in events)))
    return FindingPage(
        card=card,
        limits=tuple(map(edition.prose, finding.definition.limits)),
        rests_on=edition.refs(reversed(grounds[-_GROUNDS_SHOWN:])),
        more_grounds=max(0, len(grounds) - _GROUNDS_SHOWN),
        history=history,
        moved=findings.over_time(finding.name),
        behind=behind,
        signed=edition.ref(finding.entry) if finding.entry else None,
        author=edition.authors[records[finding.entry].signer] if finding.entry else "",
        as_of=max(shaped, default=""),
        notebook=edition.settings.name,
        address=edition.settings.url and edition.settings.url + card.url,
    )


def _results_at_home(home: Home) -> list[Shown | None]:
    return [shown(card.finding, ROWS_AT_HOME) for card in home.standing]


def _worked(view: FindingPage) -> Worked:
    finding = view.card.finding
    numbers = {step.event.entry: number for number, step in enumerate(view.history, 1)}
    return Worked(
        shown(finding, ROWS_ON_ITS_PAGE), list(methods_of(finding)), timelines_of(view.moved, numbers)
    )
