"""What every signing operation takes: words, a date, attachments and links."""

import datetime
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from msgspec import Struct

from labbook.arguments import several
from labbook.errors import RefusedError
from labbook.ledger.objects import MAX_OBJECT_BYTES
from labbook.ledger.record import LINK_TYPES, LinkType

MAX_TITLE_CHARACTERS = 300
MAX_BODY_CHARACTERS = 1_000_000
MAX_ATTACHMENTS = 1_000
Refs = str | Sequence[str]
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


class SigningOptions(TypedDict, total=False):
    title: str | None
    body: str | None
    date: str | datetime.date | None
    attach: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
    overturns: Refs
    supersedes: Refs
    supplements: Refs
    relies_on: Refs
    reinstates: Refs
    keep_data: bool
    drafted_by: str | None
    dry_run: bool


class Message(Struct, frozen=True, kw_only=True):
    title: str | None
    body: str | None
    date: str
    attach: tuple[Path, ...]
    links: tuple[tuple[LinkType, str], ...]
    keep_data: bool
    drafted_by: str | None
    dry_run: bool

    @classmethod
    def of(cls, options: SigningOptions) -> "Message":
        """Checks all that can be checked without the ledger."""
        if unknown := options.keys() - SigningOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        # As in a commit message, the first line is the title and the rest is prose.
        lines = re.sub("\r\n?", "\n", _text(options.get("title"), "title"))
        title, _, rest = lines.strip().partition("\n")
        body = options.get("body")
        if rest.strip() or body is not None:
            body = "\n\n".join(filter(None, (tidy(rest), tidy(_text(body, "prose")))))
        if len(title) > MAX_TITLE_CHARACTERS:
            raise RefusedError(
                f"The title is over {MAX_TITLE_CHARACTERS} characters. Put the rest in the prose."
            )
        if body and len(body) > MAX_BODY_CHARACTERS:
            raise RefusedError(f"The prose is over {MAX_BODY_CHARACTERS:,} characters. Attach it as a file.")
        return cls(
            title=title.strip() or None,
            body=body,
            date=_date(options.get("date")),
            attach=_attachments(options.get("attach") or ()),
            links=tuple((type, str(ref)) for type in LINK_TYPES for ref in several(options.get(type))),
            keep_data=bool(options.get("keep_data")),
            drafted_by=options.get("drafted_by"),
            dry_run=bool(options.get("dry_run")),
        )


def tidy(prose: str) -> str:
    """Editors and git change line ends and outer blank lines; neither makes it another text."""
    return re.sub(r"\A\s*\n", "", prose.replace("\r\n", "\n")).rstrip()


def _text(text: str | None, what: str) -> str:
    try:
        (text or "").encode()
    except UnicodeEncodeError:
        raise RefusedError(f"The {what} is not valid UTF-8. Save it as UTF-8 and try again.") from None
    return text or ""


def _date(given: str | datetime.date | None) -> str:
    if not isinstance(given, str):
        return (given or datetime.date.today()).isoformat()[:10]
    try:
        if parts := _YEAR_FIRST.fullmatch(given.strip()):
            return datetime.date(*map(int, parts.groups())).isoformat()
    except ValueError as error:
        raise RefusedError(f"{given!r} is not a date: {error}.") from None
    raise RefusedError(f"{given!r} is not a date that labbook reads. Write it year first, as in 2026-10-26.")


def _attachments(given: object) -> tuple[Path, ...]:
    paths = tuple(dict.fromkeys(Path(str(path)) for path in several(given)))
    if len(paths) > MAX_ATTACHMENTS:
        raise RefusedError(
            f"An entry takes at most {MAX_ATTACHMENTS:,} attachments. Attach an archive instead."
        )
    for path in paths:
        if not path.is_file():
            raise RefusedError(f"Cannot attach {path}: there is no such file.")
        if re.search("[\ud800-\udfff]", path.name):
            raise RefusedError(f"Cannot attach {path.name!a}: its name is not valid UTF-8. Rename it.")
        if path.stat().st_size > MAX_OBJECT_BYTES:
            raise RefusedError(
                f"Cannot attach {path}: it is over {MAX_OBJECT_BYTES // 10**6} MB. Compress or split it."
            )
    names = [path.name for path in paths]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise RefusedError(f"Two attachments are both called {twice}. Rename one.")
    return paths
