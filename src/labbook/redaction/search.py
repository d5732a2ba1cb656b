"""Finds a text in objects of every kind, and makes each one's replacement."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import msgspec

from labbook.errors import RefusedError
from labbook.ledger.objects import Objects
from labbook.ledger.record import Wording
from labbook.redaction.holdings import JSON_ROLES, Holding, Replacements
from labbook.redaction.parquet import Parquet
from labbook.redaction.secret import Secret

_BLOCK_BYTES = 1 << 22
_MAX_UNPACKED_BYTES = 2_000_000_000
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


class Search:
    def __init__(self, objects: Objects, parquet: Parquet, secret: Secret) -> None:
        self.secret = secret
        self.opaque: list[str] = []
        """Files such as images and PDFs, which may show the text without holding its bytes."""
        self._objects = objects
        self._parquet = parquet

    def replacements(self, held: Mapping[str, Holding]) -> Replacements:
        found: Replacements = {}
        for name, holding in held.items():
            path = self._objects.path(name)
            if holding.role == "rows":
                if scrubbed := self._parquet.scrubbed(path, self.secret):
                    found[name] = scrubbed
                continue
            content = path.read_bytes()
            is_json = holding.role in JSON_ROLES or (holding.role == "data" and content[:1] in b"[{")
            replacement = self._json(content) if is_json else self.file(path, content)
            if replacement != content:
                found[name] = replacement
        return found

    def file(self, path: Path, content: bytes) -> bytes | Path | None:
        """`content` itself if it does not hold the text; None if it does and cannot be edited."""
        try:
            if content.startswith(b"PAR1"):
                return self._parquet.scrubbed(path, self.secret) or content
            if unpacked := [self._streams(stream) for stream in _members(content)]:
                return None if any(unpacked) or self.secret.is_in_bytes(content) else content
        except (
            RefusedError,
            OSError,
            EOFError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
        ):
            pass  # It only starts like a format that can be opened, or has a password.
        else:
            if b"\0" not in content and not content.startswith(b"%PDF"):
                return self.secret.scrub(content.decode(errors="surrogateescape")).encode(
                    errors="surrogateescape"
                )
        if self.secret.is_in_bytes(content):
            return None
        self.opaque.append(path.name)
        return content

    def _json(self, content: bytes) -> bytes | None:
        try:
            value = msgspec.json.decode(content)
            scrubbed = self.secret.scrub_json(value)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None if self.secret.is_in_bytes(content) else content
        return content if scrubbed == value else msgspec.json.encode(scrubbed)

    def _streams(self, stream: IO[bytes]) -> bool:
        overlap, tail, size = max(map(len, self.secret.encoded), default=1), b"", 0
        while block := stream.read(_BLOCK_BYTES):
            if self.secret.is_in_bytes(tail + block):
                return True
            tail, size = block[-overlap:], size + len(block)
            if size > _MAX_UNPACKED_BYTES:
                raise RefusedError("It unpacks to more than can be searched.")
        return False


def new_name(name: str) -> str:
    return f"{name[:10]}-redacted"


def tainted_names(
    objects: Objects, held: Mapping[str, Holding], own_words: set[str], secret: Secret
) -> dict[str, str]:
    """A name is its entry's first title in lower case, cut short, so the text itself would not find it."""
    wordings = {
        name: objects.load(name, Wording) for name, holding in held.items() if holding.role == "wording"
    }
    return {
        wording.name: new_name(wording.name)
        for name, wording in wordings.items()
        if secret.is_in(wording.name) or (name in own_words and secret.is_in(wording.title))
    }


def _members(content: bytes) -> Iterator[IO[bytes]]:
    """What an archive or a compressed file holds, one level down."""
    for start, unpack in _UNPACKERS.items():
        if content.startswith(start):
            yield unpack(io.BytesIO(content))
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        yield from map(archive.open, archive.infolist())
