"""What one redaction removes, and where the same text will still be."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from labbook.engine import Catalog
from labbook.errors import RefusedError
from labbook.ledger.effects import Audit
from labbook.ledger.objects import Objects
from labbook.redaction.cells import CellRedaction
from labbook.redaction.entries import EntryRedaction, Piece
from labbook.redaction.holdings import Holding, Replacements, Role, holdings
from labbook.redaction.names import tainted_names
from labbook.redaction.parquet import Parquet
from labbook.redaction.search import Search
from labbook.redaction.secret import PLAIN_MARKER, Secret, marker_for
from labbook.state import State
from labbook.tables import Tables
from labbook.tables.redacted_rows import MARKER

MIN_LINE_CHARACTERS = 4
MAX_LINES = 100
MAX_LINE_CHARACTERS = 10_000
_MIN_TRACE_CHARACTERS = 8
_MAX_TRACE_CHARACTERS = 200


class Plan(Struct, frozen=True, kw_only=True):
    replacements: Replacements
    secret: Secret
    """What is also taken out of the working copies."""
    traces: Secret
    """What is looked for, to tell the user where it remains."""
    remaining: list[str] = []
    """Objects that hold the same text, and stay."""
    opaque: list[str] = []
    """Objects that may show it in a form that no search finds."""
    entry: EntryRedaction | None = None
    values: Collection[str] = ()
    """The values of redacted cells, as text."""


class Planner:
    def __init__(
        self, state: State, objects: Objects, rivals: Mapping[str, Sequence[str]], parquet: Parquet
    ) -> None:
        self.held = holdings(state.records, objects, rivals)
        self._state, self._objects, self._parquet = state, objects, parquet
        self._marker = marker_for(sum(record.kind == "redaction" for record in state.records.values()))

    def given(self, replacements: Replacements) -> Plan:
        nothing = Secret((), self._marker)
        return Plan(replacements=replacements, secret=nothing, traces=nothing)

    def text(self, text: str) -> Plan:
        secret = Secret(_lines_to_redact(text), self._marker)
        records = self._state.records.values()
        first_wordings = {self._objects.current(r.text) or "" for r in records if r.kind != "amendment"}
        secret = secret.with_names(tainted_names(self._objects, self.held, first_wordings, secret))
        search = Search(self._objects, self._parquet, secret)
        replacements = search.replacements(self.held)
        opaque = [name for name in search.opaque if self.held[name].role in ("attachment", "log")]
        return Plan(replacements=replacements, secret=secret, traces=secret, opaque=opaque)

    def entry(self, entry_id: str, pieces: Collection[Piece], attachments: Collection[str]) -> Plan:
        entry = EntryRedaction(self._state, self._objects, entry_id, pieces, attachments)
        names = Secret((), self._marker, names=entry.names)
        mentions = (
            self._find(names, entry.replacements, ("wording", "details", "numbers")) if entry.names else {}
        )
        traces = Secret(_traces(entry.removed_texts), self._marker)
        remaining = list(self._find(traces, entry.replacements)) if traces.texts else []
        return Plan(
            replacements=mentions | entry.replacements,
            secret=names,
            traces=traces,
            remaining=remaining,
            entry=entry,
        )

    def cells(self, tables: Tables, catalog: Catalog, table: str, columns: Sequence[str], where: str) -> Plan:
        cells = CellRedaction(tables, catalog, self._parquet, table, columns, where, self._marker)
        telling = {text for text in cells.removed_texts if len(text) >= _MIN_TRACE_CHARACTERS}
        traces = Secret(_traces(sorted(telling)), self._marker, values=telling)
        audits = (audit for _, audit in self._state.effects(Audit) if audit.table == table.lower())
        elsewhere = self._find(traces, cells.replacements) if telling else {}
        rewritten = {path: name for name, path in cells.replacements.items() if isinstance(path, Path)}
        remaining = [
            *elsewhere,
            *sorted(map(rewritten.__getitem__, self._parquet.files_holding(rewritten, traces))),
        ]
        # What was worked out from the cells goes with them, unless other rows go on saying the same.
        derived = {name: new for name, new in elsewhere.items() if self.held[name].role == "numbers"}
        if any(self.held[name].role == "rows" for name in remaining):
            derived = {}
        return Plan(
            replacements=cells.replacements | derived,
            secret=Secret((), self._marker),
            traces=traces,
            remaining=[name for name in remaining if name not in derived],
            opaque=[name for audit in audits for name in map(self._objects.current, audit.parts) if name],
            values=cells.removed_values,
        )

    def _find(self, secret: Secret, besides: Collection[str], roles: Collection[Role] = ()) -> Replacements:
        others: Mapping[str, Holding] = {
            name: holding
            for name, holding in self.held.items()
            if name not in besides and (not roles or holding.role in roles)
        }
        return Search(self._objects, self._parquet, secret).replacements(others)


def _lines_to_redact(text: str) -> list[str]:
    lines = list(dict.fromkeys(filter(None, (line.strip() for line in text.split("\n")))))
    if not lines or min(map(len, lines)) < MIN_LINE_CHARACTERS:
        raise RefusedError(
            f"Each line of the text to redact needs at least {MIN_LINE_CHARACTERS} characters, since it is removed "
            "wherever it occurs. For something shorter, redact the entry or the cell."
        )
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise RefusedError(
            f"Give at most {MAX_LINES} lines of {MAX_LINE_CHARACTERS:,} characters, or redact the entry or the cell."
        )
    if re.search("[\ud800-\udfff]", text):
        raise RefusedError(
            "The text to redact is not valid UTF-8. Give it in a UTF-8 file, with --text-file."
        )
    if any(line in PLAIN_MARKER or MARKER.search(line) for line in lines):
        raise RefusedError("That text is what a redaction leaves behind. Give the text that must go.")
    return lines


def _traces(texts: Iterable[str]) -> list[str]:
    """A sample of lines that are long enough to tell a copy from a coincidence."""
    lines = (line.strip()[:_MAX_TRACE_CHARACTERS] for text in texts for line in text.split("\n"))
    telling = (line for line in lines if len(line) >= _MIN_TRACE_CHARACTERS and not MARKER.search(line))
    return list(islice(dict.fromkeys(telling), MAX_LINES))
