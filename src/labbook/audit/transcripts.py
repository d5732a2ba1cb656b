"""What a labeller is shown of each drawn row: the named columns, less anything that gives the grade away."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from labbook.audit.population import ROW, Population, column_of, valid_rows
from labbook.audit.results import CRASH_COLUMN
from labbook.engine import TableSource
from labbook.engine.quoting import identifier
from labbook.errors import RefusedError

# A column gives the grade away if a few short values, each seen often, always tell it.
_TELLTALE_CHARACTERS = 30
_TELLTALE_REPEATS = 4
_SCORERS_COLUMNS = ("grading", "scores")
"""In a table of evaluation logs, these repeat the grade under other names."""


class Drawn(Struct, frozen=True, gc=False):
    row: str
    key: str
    grade: str
    transcript: str | None


def transcript_columns(population: Population, names: Sequence[str], source: TableSource | None) -> list[str]:
    table = source or population.table
    columns = [column_of(table.name, table.columns, name) for name in dict.fromkeys(names)]
    is_log = "task_item" in table.columns
    for column in columns:
        if column.lower() in _grade_names(population) or (is_log and column in _SCORERS_COLUMNS):
            raise RefusedError(
                f"{column} holds the grade, and labellers are blind to it. Leave it out of --transcript."
            )
    return columns


def read_transcripts(
    population: Population, columns: Sequence[str], source: TableSource | None
) -> tuple[list[Drawn], list[str]]:
    """The drawn rows, and remarks for the user. `source` is the table with the transcripts, if another."""
    join, side, kinds = "", "own", (source or population.table).columns
    if source:
        join, side = (
            population.keyed_join(source.name, valid_rows(source), {**kinds, ROW: "VARCHAR"}),
            "other",
        )
    cells = [
        f"{side}.{identifier(name)}"
        if kinds[name] == "VARCHAR"
        else f"to_json({side}.{identifier(name)})::VARCHAR"
        for name in columns
    ]
    blinder = _Blinder(_grade_names(population))
    rows: list[tuple[Any, ...]] = [
        (*row[:3], *map(blinder.shown, row[3:])) for row in population.drawn(*cells, join=join)
    ]
    for index, name in enumerate(columns, 3):
        # A lone column of text is the transcript, however short.
        if (len(columns) > 1 or kinds[name] != "VARCHAR") and _tells([(row[index], row[2]) for row in rows]):
            raise RefusedError(
                f"Each value of {name} goes with one value of {population.grade}, so it would give the grade "
                "away. Leave it out of --transcript."
            )
    drawn = [Drawn(row, key, grade, _joined(columns, texts)) for row, key, grade, *texts in rows]
    return drawn, [f"Fields named {name!r} were hidden from the labeller." for name in sorted(blinder.hidden)]


def _grade_names(population: Population) -> set[str]:
    return {name.lower() for name in (population.grade, population.table.outcome, CRASH_COLUMN) if name}


def _tells(pairs: Collection[tuple[str | None, str]]) -> bool:
    grades: defaultdict[str | None, set[str]] = defaultdict(set)
    for text, grade in pairs:
        if text and len(text) > _TELLTALE_CHARACTERS:
            return False
        grades[text].add(grade)
    varied = len({grade for _, grade in pairs}) > 1
    return (
        varied and len(grades) * _TELLTALE_REPEATS <= len(pairs) and all(len(g) == 1 for g in grades.values())
    )


def _joined(columns: Sequence[str], texts: Sequence[str | None]) -> str | None:
    if len(columns) == 1:
        return texts[0]
    return "\n\n".join(f"[{name}]\n{text}" for name, text in zip(columns, texts, strict=True) if text) or None


class _Blinder:
    """Logs often repeat the grade inside the trajectory, as a field of the same name."""

    def __init__(self, names: Collection[str]) -> None:
        self.hidden: set[str] = set()
        self._names = names

    def shown(self, text: str | None) -> str | None:
        if not text or text.isspace():
            return None
        if not text.lstrip().startswith(("{", "[")):
            return text
        try:
            whole = msgspec.json.decode(text)
            value = self._without_grade(whole)
        except (msgspec.DecodeError, RecursionError):
            return text
        kept = text if value == whole else msgspec.json.encode(value).decode()
        return msgspec.json.format(kept, indent=1) if value else None

    def _without_grade(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_grade(item) for item in value]
        if not isinstance(value, dict):
            return value
        hidden = {name for name in value if name.lower() in self._names}
        self.hidden |= hidden
        return {k: self._without_grade(v) for k, v in value.items() if k not in hidden}
