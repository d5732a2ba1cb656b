"""The tables: their columns, rules and counts."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from labbook.site.edition import Edition, Ref
from labbook.site.pages.rows import table_rows, unless_unreadable
from labbook.site.sources import Source
from labbook.tables import Counts, TableRules

_BATCHES_SHOWN = 20


class TableView(Struct, frozen=True, kw_only=True):
    name: str
    columns: tuple[tuple[str, str, str], ...]
    """Each with its type and its role."""
    invalid_when: str | None
    counts: Counts | None
    contested_by: tuple[Ref, ...]
    batches: tuple[tuple[Ref, int, str], ...]
    more_batches: int
    findings: tuple[str, ...]
    published: bool


def data_pages(edition: Edition) -> Iterator[Source]:
    views = [_view(edition, name) for name in sorted(edition.contents.tables().table_names())]
    yield edition.templates.section("data/", "data.html", views, search=1)
    yield from (table_rows(edition, view.name) for view in views if view.published)


def _view(edition: Edition, name: str) -> TableView:
    tables = edition.contents.tables()
    batches = tables.batches(name)
    summary = None
    with unless_unreadable():
        summary = tables.summary(name)
    rules = summary.rules if summary else TableRules()
    columns, contests = (summary.columns, summary.contests) if summary else ({}, ())
    counts = summary.counts if summary else None
    roles = {"key": rules.key, "outcome": (rules.outcome or "",), "unit": (rules.unit or "",)}

    def role(column: str) -> str:
        return ", ".join(role for role, named in roles.items() if column.lower() in map(str.lower, named))

    return TableView(
        name=name,
        # A struct's field names may have come from the data, as a dictionary's keys do.
        columns=tuple((column, _outer(kind), role(column)) for column, kind in columns.items()),
        invalid_when=rules.invalid_when,
        counts=counts and replace(counts, waiting=()),
        contested_by=edition.refs(entry for contest in contests for entry in contest.entries),
        batches=tuple((edition.ref(b.entry), b.rows, b.standing) for b in batches[-_BATCHES_SHOWN:][::-1]),
        more_batches=max(0, len(batches) - _BATCHES_SHOWN),
        findings=tuple(f.name for f in edition.all_findings.values() if name in f.tables),
        published=counts is not None and edition.publishes_rows_of([name]),
    )


def _outer(kind: str) -> str:
    return "list" if kind.endswith("]") else "struct" if kind.startswith("STRUCT") else kind.lower()
