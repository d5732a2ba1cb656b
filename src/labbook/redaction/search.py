"""Finds a text in objects of every kind, and makes each one's replacement."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from labbook.errors import RefusedError
from labbook.ledger.objects import Objects
from labbook.redaction.holdings import JSON_ROLES, Holding, Replacements
from labbook.redaction.parquet import Parquet
from labbook.redaction.secret import Secret

_BLOCK_BYTES = 1 << 22
_MAX_UNPACKED_BYTES = 2_000_000_000
_CANNOT_OPEN = (RefusedError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


class Search:
    def __init__(self, objects: Objects, parquet: Parquet, secret: Secret) -> None:
        self.secret = secret
        self.opaque: list[str] = []
        """Files such as images and PDFs, which may show the text without holding its bytes."""
        self._objects = objects
        self._parquet = parquet

    def replacements(self, held: Mapping[str, Holding]) -> Replacements:
        """For each of these objects that holds the text."""
        rows = {name: self._objects.path(name) for name, holding in held.items() if holding.role == "rows"}
        suspects = self._parquet.files_holding(rows.values(), self.secret)
        found: Replacements = {}
        for name, holding in held.items():
            if name in rows:
                if rows[name] in suspects and (scrubbed := self._parquet.scrubbed(rows[name], self.secret)):
                    found[name] = scrubbed
                continue
            content = self._objects.read(name)
            is_json = holding.role in JSON_ROLES or (holding.role == "data" and content[:1] in b"[{")
            replacement = self._json(content) if is_json else self.file(self._objects.path(name), content)
            if replacement != content:
                found[name] = replacement
        return found

    def file(self, path: Path, content: bytes) -> bytes | Path | None:
        """`content` itself if it does not hold the text; None if it does and cannot be edited."""
        # A file may only start like a format that can be opened, or have a password.
        with suppress(*_CANNOT_OPEN):
            if content.startswith(b"PAR1"):
                return self._parquet.scrubbed(path, self.secret) or content
            if in_members := [self._is_in_stream(member) for member in _members(content)]:
                return None if any(in_members) or self.secret.is_in_bytes(content) else content
            if b"\0" not in content and not content.startswith(b"%PDF"):
                return self.secret.scrub_bytes(content)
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

    def _is_in_stream(self, stream: IO[bytes]) -> bool:
        overlap, tail, size = max(map(len, self.secret.encoded), default=1), b"", 0
        while block := stream.read(_BLOCK_BYTES):
            if self.secret.is_in_bytes(tail + block):
                return True
            tail, size = block[-overlap:], size + len(block)
            if size > _MAX_UNPACKED_BYTES:
                raise RefusedError("It unpacks to more than can be searched.")
        return False


def _members(content: bytes) -> Iterator[IO[bytes]]:
    """What an archive or a compressed file holds, one level down."""
    for start, unpack in _UNPACKERS.items():
        if content.startswith(start):
            yield unpack(io.BytesIO(content))
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        yield from map(archive.open, archive.infolist())
