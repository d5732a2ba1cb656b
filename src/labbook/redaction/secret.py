"""Text that must go, in each spelling that labbook or a log may have given it."""

import html
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import quote

_FIELD_NAME = re.compile(r"[a-z_0-9]+")
_USERS_KEYS = ("set", "key")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_VOCABULARY = ("ending", "state", "stream", "status", "verdict", "kind", "type", "blanks")


def marker_for(earlier_redactions: int) -> str:
    """Each redaction has its own, so that two keys or groups that were distinct stay so."""
    return f"[redacted {earlier_redactions + 1}]" if earlier_redactions else "[redacted]"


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
        self.spellings = sorted(
            {s for text in self.texts for s in _spellings(text)}, key=lambda s: (-len(s), s)
        )
        self.encoded = [s.encode(encoding) for s in self.spellings for encoding in ("utf-8", "utf-16-le")]
        self._values = values
        self._names = names or {}
        self._pattern = re.compile("|".join(map(re.escape, self.spellings)) or "(?!)")
        any_name = "|".join(map(re.escape, self._names)) or "(?!)"
        self._name_pattern = re.compile(rf"(?:{any_name})(?=-[0-9a-f]{{8}}\b|(?![\w-]))")

    def with_names(self, names: Mapping[str, str]) -> "Secret":
        return Secret(self.texts, self.marker, values=self._values, names=names)

    def is_in(self, text: str) -> bool:
        return self.scrub(text) != text

    def is_in_bytes(self, content: bytes) -> bool:
        return any(spelling in content for spelling in self.encoded)

    def scrub(self, text: str) -> str:
        if text in self._values:
            return self.marker
        if self._names:
            text = self._name_pattern.sub(lambda name: self._names[name[0]], text)
        return self._pattern.sub(self.marker, text)

    def scrub_type(self, kind: str) -> str:
        """The field names in a column's type, which are quoted."""
        return _QUOTED.sub(lambda name: self.scrub(name[0]), kind)

    def scrub_json(self, value: Any, under: str = "") -> Any:
        """The format's own field names and fixed words are left, so that the object still reads."""
        if isinstance(value, str):
            return self.scrub(value)
        if isinstance(value, list):
            return [self.scrub_json(item) for item in value]
        if not isinstance(value, dict):
            return value
        if under == "columns" and all(isinstance(kind, str) for kind in value.values()):
            return {self.scrub(name): self.scrub_type(kind) for name, kind in value.items()}
        if under in _USERS_KEYS:
            return {self.scrub(key): self.scrub_json(item) for key, item in value.items()}
        return {
            key if _FIELD_NAME.fullmatch(key) else self.scrub(key): (
                item
                if key in _VOCABULARY and _FIELD_NAME.fullmatch(str(item))
                else self.scrub_json(item, key)
            )
            for key, item in value.items()
        }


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
