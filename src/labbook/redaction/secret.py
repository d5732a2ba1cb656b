"""Text that must go, in each spelling that labbook or a log may have given it."""

import html
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import quote

import msgspec

PLAIN_MARKER = "[redacted]"
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_FORMAT_WORD = re.compile(r"[a-z_0-9: ]+")
_USERS_FIELDS = frozenset(["key", "set", "values"])
"""In what these hold, the keys too are a user's."""
_SPARED_FIELDS = frozenset(
    [
        # Each takes one of a few fixed words.
        *("absent", "blanks", "cause", "ending", "kind", "scale", "state", "status", "stream", "timing"),
        *("type", "verdict"),
        # Ids, and names that stand in the records themselves.
        *("entry", "finding", "findings", "row", "tables", "transcript_table"),
    ]
)
_SPARED_BESIDE = {"name": "entry", "table": "grade"}
"""A released finding's name and an audit's table stand in records. Other fields that are so called need not."""


def marker_for(earlier_redactions: int) -> str:
    """Each redaction has its own, so that two keys or groups that were distinct stay so."""
    return f"[redacted {earlier_redactions + 1}]" if earlier_redactions else PLAIN_MARKER


def _marker_of_line(marker: str, number: int) -> str:
    """Each line of one redaction has its own too. A marker holds only hex digits, so `a` parts the numbers."""
    redaction = marker.strip("[]").partition(" ")[2] or 1
    return marker if number == 1 else f"[redacted {redaction}a{number}]"


class Secret:
    def __init__(
        self,
        texts: Iterable[str],
        marker: str,
        *,
        values: Collection[str] = (),
        names: Mapping[str, str] | None = None,
    ) -> None:
        """`texts` go wherever they occur, `values` only where they are a whole string. `names` are entries' names
        that were made from a secret title, each with its new name."""
        self.texts = tuple(texts)
        self.marker = marker
        markers = {
            spelling: _marker_of_line(marker, number)
            for number, text in enumerate(self.texts, 1)
            for spelling in _spellings(text)
        }
        self.spellings = dict(sorted(markers.items(), key=lambda each: (-len(each[0]), each[0])))
        """Longest first, each with what takes its place."""
        self.encoded = [s.encode(encoding) for s in self.spellings for encoding in ("utf-8", "utf-16-le")]
        self._values = values
        self._names = names or {}
        self._pattern = re.compile(_any_of(self.spellings))
        self._name_pattern = re.compile(rf"(?:{_any_of(self._names)})(?=-[0-9a-f]{{8}}\b|(?![\w-]))")
        self._in_json = re.compile(_any_of(_json(text)[1:-1] for text in (*self.spellings, *self._names)))

    def with_names(self, names: Mapping[str, str]) -> "Secret":
        return Secret(self.texts, self.marker, values=self._values, names=names)

    @property
    def is_empty(self) -> bool:
        return not (self.texts or self._values or self._names)

    def is_in(self, text: str) -> bool:
        return self.scrub(text) != text

    def is_in_bytes(self, content: bytes) -> bool:
        return any(spelling in content for spelling in self.encoded)

    def scrub(self, text: str) -> str:
        if text in self._values:
            return self.marker
        if self._names:
            text = self._name_pattern.sub(lambda name: self._names[name[0]], text)
        return self._pattern.sub(lambda found: self.spellings[found[0]], text)

    def scrub_bytes(self, content: bytes) -> bytes:
        """Bytes that are not UTF-8 are kept."""
        return self.scrub(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def scrub_type(self, kind: str) -> str:
        """The field names in a column's type, which are quoted."""
        return _QUOTED.sub(lambda name: self.scrub(name[0]), kind)

    def scrub_json(self, value: Any) -> Any:
        """A stored object, decoded. The format's own field names and words are left, so that it still reads."""
        # One search of the whole is far quicker than a walk, and nearly every object is clean.
        return self._scrub_stored(value) if self._values or self._in_json.search(_json(value)) else value

    def _scrub_stored(self, value: Any, field: str = "") -> Any:
        if isinstance(value, list):
            # A list in a list is a row of a released result.
            return [
                list(map(self._scrub_cell, item)) if isinstance(item, list) else self._scrub_stored(item)
                for item in value
            ]
        if field in _USERS_FIELDS:
            return self._scrub_all(value)
        if not isinstance(value, dict):
            # Other numbers are the format's own, such as counts of rows, and must stay numbers.
            is_cell = field in ("before", "after")
            return self._scrub_all(value) if is_cell or isinstance(value, str) else value
        if field == "labels":  # An audit's count of each grade.
            return {self.scrub(label): count for label, count in value.items()}
        if field == "columns" and all(isinstance(kind, str) for kind in value.values()):
            return {self.scrub(name): self.scrub_type(kind) for name, kind in value.items()}
        spared = _SPARED_FIELDS.union(name for name, beside in _SPARED_BESIDE.items() if beside in value)
        return {
            key if _is_format_word(key) else self.scrub(key): (
                item if key in spared and _is_format_word(item) else self._scrub_stored(item, key)
            )
            for key, item in value.items()
        }

    def _scrub_cell(self, cell: Any) -> Any:
        is_estimate = isinstance(cell, dict) and {"estimate", "units", "scale"} <= cell.keys()
        return self._scrub_stored(cell) if is_estimate else self._scrub_all(cell)

    def _scrub_all(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._scrub_all, value))
        if isinstance(value, dict):
            return {self.scrub(key): self._scrub_all(item) for key, item in value.items()}
        if type(value) in (int, float):  # As in a table, a number is the secret or is not.
            return self.scrub(str(value)) if str(value) in self._values or str(value) in self.texts else value
        return self.scrub(value) if isinstance(value, str) else value


def _is_format_word(value: object) -> bool:
    """Or a list of them."""
    return all(_FORMAT_WORD.fullmatch(str(word)) for word in (value if isinstance(value, list) else [value]))


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, texts)) or "(?!)"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _spellings(text: str) -> set[str]:
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    return {
        text,
        *(unicodedata.normalize(form, text) for form in ("NFC", "NFD")),
        in_json,
        in_json.replace("/", "\\/"),
        json.dumps(text)[1:-1],
        text.replace("'", "''"),
        text.replace('"', '""'),
        html.escape(text),
        quote(text, safe=""),
    }
