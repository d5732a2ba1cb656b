"""The heads that a site publishes as ledger.json, and holding a ledger against such an outside copy."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from labbook.errors import RefusedError
from labbook.ledger.chain import Chain
from labbook.ledger.problems import Problem, record_path
from labbook.ledger.record import FORMAT, NewerFormatError, Record

_FILE_NAME = "ledger.json"
_MAX_BYTES = 1_000_000


class PublishedHeads(Struct, frozen=True):
    format: int
    notebook: str
    heads: Annotated[tuple[Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")], ...], Meta(min_length=1)]
    records: int = 0


def heads_file(chain: Chain) -> bytes:
    published = PublishedHeads(FORMAT, chain.notebook, chain.heads, len(chain.records))
    return msgspec.json.format(msgspec.json.encode(published), indent=2) + b"\n"


def read_heads(source: str) -> PublishedHeads:
    """From a file or an address, or from the ledger.json of the site that it names."""
    if source.lower().startswith(("http://", "https://")):
        from labbook.ledger.web import fetch

        named = source.partition("?")[0].endswith(".json")
        content = fetch(source if named else f"{source.rstrip('/')}/{_FILE_NAME}", _MAX_BYTES)
    else:
        path = Path(source).expanduser()
        try:
            with open(path / _FILE_NAME if path.is_dir() else path, "rb") as file:
                content = file.read(_MAX_BYTES)
        except OSError as error:
            raise RefusedError(f"Cannot read {error.filename}: {error.strerror}.") from None
    try:
        published = msgspec.json.decode(content.decode(json.detect_encoding(content)), type=PublishedHeads)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise RefusedError(
            f"{source} is not a site's {_FILE_NAME} ({error}). `labbook build` writes one."
        ) from None
    if published.format > FORMAT:
        raise NewerFormatError(f"{source} is in format {published.format}. Please upgrade labbook.")
    return published


def unpublished(published: PublishedHeads, source: str, found: Mapping[str, Record]) -> list[Problem]:
    """A head's id covers all its ancestors, so finding the heads finds everything that was published."""
    if found and not any(record.notebook == published.notebook for record in found.values()):
        cause = f"{source} was published from another notebook, or this one was made anew"
        return [
            Problem(
                "other-notebook", "ledger", cause, "Check the address, or get the notebook from its source."
            )
        ]
    repair = "If this clone is only behind, run `git pull`. Else `labbook verify --restore` looks in git's history."
    return [
        Problem(
            "unpublished", record_path(head), f"{source} publishes it as a head, but it is not here", repair
        )
        for head in published.heads
        if head not in found
    ]
