"""Raw rows and transcripts. Only tables named in `extra.labbook.tables` get here."""

from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct

from labbook import engine
from labbook.engine.quoting import identifier
from labbook.findings import Finding
from labbook.findings.display import cell_text, key_text
from labbook.site.edition import Edition
from labbook.site.sources import Source

MOST_ROWS = 500
MOST_PAGES = 100
_SHORT = 80
_LONGEST = 200_000


class RowsPage(Struct, frozen=True):
    sql: str
    back: tuple[str, str]
    digests: list[str]
    """They stand for the rows, which are read only if the page has to be written."""


class Long(Struct, frozen=True):
    """A cell too long for a table, as the turns of a transcript or else as one turn with no speaker."""

    column: str
    turns: list[tuple[str, str]]


class Rows(Struct, frozen=True):
    header: list[str]
    rows: list[tuple[list[str], list[Long]]]
    truncated: bool


def rows_behind(edition: Edition, finding: Finding, url: str) -> Iterator[tuple[int, Source]]:
    result = finding.result
    if result is None or not edition.publishes_rows_of(finding.tables):
        return
    digests = [edition.contents.tables().digest(table) for table in finding.tables]
    digests += [edition.all_findings[name].definition.sql for name in finding.findings]
    for index, row in enumerate(result.records()[:MOST_PAGES]):
        if sql := result.rows_behind(index):
            title = f"Rows behind {key_text({key: row[key] for key in finding.keys})[:200] or finding.name}"
            yield (
                index,
                _page(edition, f"{url}rows/{index + 1}/", title, RowsPage(sql, (url, finding.name), digests)),
            )


def table_rows(edition: Edition, table: str) -> Source:
    digests = [edition.contents.tables().digest(table)]
    view = RowsPage(f"SELECT * FROM {identifier(table)}", ("data/", "Data"), digests)
    return _page(edition, f"data/{table}/", f"Rows of {table}", view)


def _page(edition: Edition, url: str, title: str, view: RowsPage) -> Source:
    return edition.templates.page(url, "rows.html", title, view, search=0, fetch=partial(_fetch, edition))


def _fetch(edition: Edition, view: RowsPage) -> Rows:
    result = engine.run(view.sql, edition.findings.catalog, engine.Mode.CONFINED, max_rows=MOST_ROWS)
    columns = [
        (i, name) for i, name in enumerate(result.names) if name not in ("_entry", "_valid", "_exhaustive")
    ]
    long = {i: name for i, name in columns if any(len(cell_text(row[i])) > _SHORT for row in result.rows)}
    short = {i: name for i, name in columns if i not in long}
    rows = [
        (
            [cell_text(row[i]) for i in short],
            [Long(name, _turns(row[i])) for i, name in long.items() if row[i] is not None],
        )
        for row in result.rows
    ]
    return Rows(list(short.values()), rows, result.truncated)


def _turns(cell: object) -> list[tuple[str, str]]:
    if isinstance(cell, list) and cell and all(isinstance(turn, dict) and "role" in turn for turn in cell):
        return [(str(turn["role"]), _said(turn)) for turn in cell]
    return [("", _text(cell))]


def _said(turn: dict[str, object]) -> str:
    parts = {name: value for name, value in turn.items() if name != "role" and value is not None}
    return "\n".join(
        _text(value) if name == "content" else f"{name}: {_text(value)}" for name, value in parts.items()
    )


def _text(value: object) -> str:
    text = value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value)).decode()
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}\n[{len(text) - _LONGEST:,} more characters]"
