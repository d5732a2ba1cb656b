"""An entry's name: its date, then the first words of its title."""

import re
import unicodedata

_MAX_SLUG_BYTES = 48
NAME = re.compile(r"\d{4}-\d\d-\d\d-[\w-]{1,64}")


def name_for(date: str, title: str, kind: str) -> str:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", title))
    words = re.findall(r"[^\W_]+", re.sub("['\u2019]", "", unicodedata.normalize("NFC", unaccented).lower()))
    slug = "-".join(words).encode()
    if len(slug) > _MAX_SLUG_BYTES:
        slug = slug[: _MAX_SLUG_BYTES + 1].rsplit(b"-", 1)[0]
    return f"{date}-{slug.decode(errors='ignore') or kind}"
