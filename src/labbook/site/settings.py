"""What labbook reads from mkdocs.yml."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from labbook.errors import RefusedError
from labbook.ledger.cache import Cache
from labbook.site.scaffold import WORK
from labbook.site.sources import key_of

_READS_ELSEWHERE = re.compile(rb"!ENV|INHERIT")
_NOT_FOR_THE_SITE = (WORK, "ledger", ".git", "entries", "findings", "queries")


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """`extra.labbook`."""

    pages: str | None = None
    tables: tuple[str, ...] | None = None
    transcripts: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] | None = None
    notice: str | None = None
    first: tuple[str, ...] | None = None


class _Extra(Struct, frozen=True):
    labbook: Options | None = None


class _Theme(Struct, frozen=True):
    name: str | None = None
    custom_dir: str | None = None


class _Written(Struct, frozen=True):
    site_name: str
    site_description: str | None = None
    site_url: str | None = None
    repo_url: str | None = None
    site_dir: str = "site"
    docs_dir: str = "docs"
    use_directory_urls: bool = True
    extra: _Extra | None = None
    nav: list[Any] | None = None
    theme: _Theme | str | None = None
    plugins: list[str | dict[str, Any]] | dict[str, Any] | None = None
    hooks: list[str] | None = None


class Settings(Struct, frozen=True, kw_only=True):
    file: Path
    fingerprint: bytes
    name: str
    description: str
    url: str
    """Ends in a slash, or is empty."""
    repository: str
    site: Path
    own_pages: Path | None
    directory_urls: bool
    nav: frozenset[str]
    plain: bool
    """Whether Material alone renders the site: no other plugin, hook or template could change a page."""
    tables: tuple[str, ...]
    """Those whose rows are published."""
    transcripts: dict[str, tuple[str, ...]]
    """Tables that are shown beside the rows of others, each with the columns on which it matches them."""
    notice: str
    first: tuple[str, ...]
    """The findings that lead the home page."""


def load_config(file: Path, *, run_tags: bool) -> dict[str, Any]:
    """`!!python/` tags run code, which only rendering may do: the notebook could be a stranger's."""
    import yaml
    from mkdocs.exceptions import ConfigurationError
    from mkdocs.utils.yaml import get_yaml_loader, yaml_load

    loader = get_yaml_loader(yaml.Loader if run_tags else yaml.SafeLoader)
    if not run_tags:
        loader.add_multi_constructor("", lambda _, tag, __: tag)
    try:
        with file.open("rb") as stream:
            return yaml_load(stream, loader)
    except (ConfigurationError, TypeError, RecursionError) as error:
        raise _unusable(file, error) from None


def read_settings(file: Path, cache: Cache | None = None) -> Settings:
    written, fingerprint = _read(file, cache)
    root = file.parent
    if root / written.docs_dir != root / WORK / "pages":
        raise RefusedError(
            f"docs_dir in {file.name} must be {WORK}/pages, which labbook writes. "
            "Name the folder of your own pages in extra.labbook.pages."
        )
    site = (root / written.site_dir).resolve()
    if root.is_relative_to(site) or any(site.is_relative_to(root / name) for name in _NOT_FOR_THE_SITE):
        raise RefusedError(
            f"site_dir in {file.name} is {site}, which a build would replace. Name a new folder."
        )
    options = (written.extra and written.extra.labbook) or Options()
    transcripts = {name.lower(): match for name, match in (options.transcripts or {}).items()}
    plugins = {name for each in written.plugins or () for name in ([each] if isinstance(each, str) else each)}
    return Settings(
        file=file,
        fingerprint=fingerprint,
        name=unescape(written.site_name),
        description=unescape(written.site_description or ""),
        url=written.site_url.rstrip("/") + "/" if written.site_url else "",
        repository=written.repo_url or "",
        site=site,
        own_pages=root / options.pages if options.pages else None,
        directory_urls=written.use_directory_urls,
        nav=frozenset(_leaves(written.nav)),
        plain=written.theme == _Theme("material", f"{WORK}/theme")
        and plugins <= {"search", "material/search", "labbook"}
        and not written.hooks,
        tables=tuple(name.lower() for name in (*(options.tables or ()), *transcripts)),
        transcripts=transcripts,
        notice=options.notice or "",
        first=tuple(name.lower() for name in options.first or ()),
    )


def _read(file: Path, cache: Cache | None) -> tuple[_Written, bytes]:
    """Importing mkdocs to parse the file would take a tenth of a small rebuild."""
    content = file.read_bytes()
    known = cache and cache.load("site/settings", tuple[_Written, bytes])
    if known and known[1] == key_of(content):
        return known
    raw = load_config(file, run_tags=False)
    try:
        written = msgspec.convert(raw, _Written)
    except msgspec.ValidationError as error:
        raise _unusable(file, error) from None
    if _READS_ELSEWHERE.search(content):
        return written, key_of(content, repr(raw))
    if cache:
        cache.save("site/settings", (msgspec.to_builtins(written, enc_hook=repr), key_of(content)))
    return written, key_of(content)


def _leaves(nav: object) -> Iterator[str]:
    if isinstance(nav, str):
        yield nav.removeprefix("./").removeprefix("/")
    elif isinstance(nav, list | dict):
        for item in nav.values() if isinstance(nav, dict) else nav:
            yield from _leaves(item)


def _unusable(file: Path, error: Exception) -> RefusedError:
    return RefusedError(f"Cannot use {file.name}: {error}\nMend it and try again.")
