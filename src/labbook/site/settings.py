"""What labbook reads from mkdocs.yml."""

import re
from html import unescape
from pathlib import Path
from typing import Any

import msgspec
from mkdocs.exceptions import ConfigurationError
from mkdocs.utils.yaml import yaml_load
from msgspec import Struct

from labbook.errors import RefusedError
from labbook.site.scaffold import WORK


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """`extra.labbook`."""

    pages: str | None = None
    tables: tuple[str, ...] | None = None
    notice: str | None = None


class _Extra(Struct, frozen=True):
    labbook: Options | None = None


class _Written(Struct, frozen=True):
    site_name: str
    site_description: str | None = None
    site_url: str | None = None
    repo_url: str | None = None
    site_dir: str = "site"
    docs_dir: str = "docs"
    extra: _Extra | None = None


class Settings(Struct, frozen=True, kw_only=True):
    file: Path
    raw: dict[str, Any]
    name: str
    description: str
    url: str
    """Ends in a slash, or is empty."""
    repository: str
    site: Path
    own_pages: Path | None
    tables: tuple[str, ...]
    notice: str

    @property
    def fingerprint(self) -> str:
        return re.sub(" at 0x[0-9a-f]+", "", repr(self.raw))


def read_settings(file: Path) -> Settings:
    try:
        with file.open("rb") as stream:
            raw = yaml_load(stream)
        written = msgspec.convert(raw, _Written)
    except (ConfigurationError, msgspec.ValidationError, TypeError) as error:
        raise RefusedError(f"Cannot use {file.name}: {error}. Mend it and try again.") from None
    root = file.parent
    if root / written.docs_dir != root / WORK / "pages":
        raise RefusedError(
            f"docs_dir in {file.name} must be {WORK}/pages, which labbook writes. "
            "Name the folder of your own pages in extra.labbook.pages."
        )
    options = (written.extra and written.extra.labbook) or Options()
    return Settings(
        file=file,
        raw=raw,
        name=unescape(written.site_name),
        description=unescape(written.site_description or ""),
        url=written.site_url.rstrip("/") + "/" if written.site_url else "",
        repository=written.repo_url or "",
        site=(root / written.site_dir).resolve(),
        own_pages=root / options.pages if options.pages else None,
        tables=tuple(name.lower() for name in options.tables or ()),
        notice=options.notice or "",
    )
