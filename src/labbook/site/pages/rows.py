"""Raw rows and transcripts. Only tables named in `extra.labbook` get here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from labbook import engine
from labbook.engine.quoting import identifier, literal
from labbook.errors import DamagedError, LabbookError
from labbook.findings import Finding
from labbook.findings.display import cell_text, key_text
from labbook.site.edition import Edition
from labbook.site.sources import Source

MOST_ROWS = 500
MOST_PAGES = 100
_SHORT = 80
_LONGEST = 200_000
_OWN_COLUMNS = ("_entry", "_valid", "_exhaustive")
Record = Mapping[str, object]


class RowsPage(Struct, frozen=True):
    sql: str
    back: tuple[str, str]
    transcripts: dict[str, tuple[str, ...]]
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
    read = [edition.all_findings[name].definition.sql for name in finding.findings]
    around = _around(edition, finding.tables, (url, finding.name), read)
    for index, row in enumerate(result.records()[:MOST_PAGES]):
        if sql := result.rows_behind(index):
            title = f"Rows behind {key_text({key: row[key] for key in finding.keys})[:200] or finding.name}"
            yield index, _page(edition, f"{url}rows/{index + 1}/", title, replace(around, sql=sql))


def table_rows(edition: Edition, table: str) -> Source:
    view = replace(_around(edition, [table], ("data/", "Data"), []), sql=f"SELECT * FROM {identifier(table)}")
    return _page(edition, f"data/{table}/", f"Rows of {table}", view)


def _around(edition: Edition, tables: Sequence[str], back: tuple[str, str], read: list[str]) -> RowsPage:
    transcripts = {name: on for name, on in edition.settings.transcripts.items() if name not in tables}
    digests = [edition.contents.tables().digest(name) for name in (*tables, *transcripts)]
    return RowsPage("", back, transcripts, digests + read)


def _page(edition: Edition, url: str, title: str, view: RowsPage) -> Source:
    return edition.templates.page(url, "rows.html", title, view, search=0, fetch=partial(_fetch, edition))


@contextmanager
def unless_unreadable() -> Iterator[None]:
    """One table that cannot be read must not keep a correction from being published."""
    try:
        yield
    except DamagedError:
        raise
    except LabbookError:
        pass


def _fetch(edition: Edition, view: RowsPage) -> Rows | None:
    with unless_unreadable():
        result = _run(edition, view.sql, MOST_ROWS)
        records, long = result.records(), _long_columns(result)
        short = [name for name in result.names if name not in (*long, *_OWN_COLUMNS)]
        rows = [([cell_text(row[name]) for name in short], _long_cells(row, long)) for row in records]
        for table, match in view.transcripts.items():
            if records and set(match) <= set(result.names):
                found = _transcripts(edition, table, match, records)
                for (_, cells), row in zip(rows, records, strict=True):
                    cells += found.get(_matched(row, match), [])
        return Rows(short, rows, result.truncated)
    return None


def _transcripts(
    edition: Edition, table: str, match: Sequence[str], records: Sequence[Record]
) -> dict[str, list[Long]]:
    """The cells of another table's rows, by the values on which they match."""
    columns = ", ".join(map(identifier, match))
    wanted = ", ".join(f"({', '.join(literal(row[name]) for name in match)})" for row in records)
    result = _run(edition, f"SELECT * FROM {identifier(table)} WHERE ({columns}) IN ({wanted})", None)
    shown = [name for name in result.names if name not in (*match, *_OWN_COLUMNS)]
    found: dict[str, list[Long]] = defaultdict(list)
    for row in result.records():
        found[_matched(row, match)] += _long_cells(row, shown, f"{table}.")
    return found


def _run(edition: Edition, sql: str, most: int | None) -> engine.Result:
    return engine.run(sql, edition.findings.catalog, engine.Mode.CONFINED, max_rows=most)


def _matched(row: Record, match: Sequence[str]) -> str:
    return repr([row[name] for name in match])


def _long_columns(result: engine.Result) -> list[str]:
    columns = enumerate(result.names)
    return [name for i, name in columns if any(len(cell_text(row[i])) > _SHORT for row in result.rows)]


def _long_cells(row: Record, columns: Sequence[str], prefix: str = "") -> list[Long]:
    return [Long(prefix + name, _turns(row[name])) for name in columns if row[name] is not None]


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
