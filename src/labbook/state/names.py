"""An entry's name: its date, then the first words of its title."""

import re
import unicodedata
from collections.abc import Mapping

from labbook.ledger.labels import Label
from labbook.ledger.record import Record

_MAX_SLUG_BYTES = 48


def name_for(date: str, title: str, kind: str) -> str:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", title))
    words = re.findall(r"[^\W_]+", re.sub("['\u2019]", "", unicodedata.normalize("NFC", unaccented).lower()))
    slug = "-".join(words).encode()
    if len(slug) > _MAX_SLUG_BYTES:
        slug = slug[: _MAX_SLUG_BYTES + 1].rsplit(b"-", 1)[0]
    return f"{date}-{slug.decode(errors='ignore') or kind}"


class Owners:
    """Who has each name. Two clones may have given out the same one."""

    def __init__(self, records: Mapping[str, Record], labels: Mapping[str, Label]) -> None:
        self._labels = labels
        self._first: dict[str | None, str] = {}
        self.shared: dict[str | None, list[str]] = {}
        self.add(records)

    def add(self, records: Mapping[str, Record]) -> None:
        labels, claim = self._labels, self._first.setdefault
        for record_id, record in records.items():
            # An amendment carries the name of its entry.
            if (
                record.kind != "amendment"
                and (first := claim(labels[record_id].name, record_id)) != record_id
            ):
                self.shared.setdefault(labels[record_id].name, [first]).append(record_id)

    def of(self, name: str) -> list[str]:
        return self.shared.get(name) or ([self._first[name]] if name in self._first else [])
