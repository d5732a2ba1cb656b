"""Attachments, published under names that no server or browser will treat as a page."""

import base64
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from labbook.ledger.objects import Objects
from labbook.site.sources import Source

_IMAGES = {"png", "jpg", "jpeg", "gif", "webp"}
_INERT = _IMAGES | {"csv", "json", "txt", "pdf", "zip", "gz", "xlsx", "mp4", "webm"}
_TEXT = {
    "svg", "html", "htm", "xhtml", "xml", "js", "css", "md", "py", "r", "sh", "sql", "log",
    "tsv", "jsonl", "yaml", "yml", "toml", "tex", "diff", "patch", "ipynb",
}  # fmt: skip
MAX_INLINE_SVG_BYTES = 2_000_000


class Attachment(Struct, frozen=True):
    name: str
    url: str | None = None
    """None if it was redacted."""
    size: int = 0
    image: str | None = None


def attachments_of(
    objects: Objects, page: str, names: tuple[str, ...], stored: tuple[str, ...]
) -> Iterator[tuple[Attachment, Source | None]]:
    for number, (name, original) in enumerate(zip(names, stored, strict=False), 1):
        current = objects.current(original)
        if current is None:
            yield Attachment(name), None
            continue
        stem, _, suffix = name.lower().rpartition(".")
        safe = suffix if suffix in _INERT else "txt" if suffix in _TEXT else "bin"
        words = re.sub("[^a-z0-9]+", "-", stem if safe == suffix else name.lower()).strip("-")[:60]
        path = f"{page}files/{number}-{words or 'file'}.{safe}"
        size, image = objects.path(current).stat().st_size, quote(path) if suffix in _IMAGES else None
        if suffix == "svg" and size <= MAX_INLINE_SVG_BYTES:
            # As an image it can neither run nor fetch, and opened by itself it has no origin.
            image = "data:image/svg+xml;base64," + base64.b64encode(objects.read(current)).decode()
        source = Source(path, bytes.fromhex(current), partial(objects.path, current))
        yield Attachment(name, quote(path), size, image), source
