"""Labels kept as they come, so that an interrupted audit asks for none of them again.

They live in the notebook's cache folder, which a redaction empties.
"""

import os
import threading
from contextlib import suppress
from hashlib import sha256

import msgspec

from labbook.audit.results import Label
from labbook.ledger import files
from labbook.ledger.cache import Cache


class Journal:
    def __init__(self, cache: Cache, labeller: object) -> None:
        """`labeller` covers all, besides the transcript, that a label depends on."""
        self._path = cache.folder / "labels" / f"{sha256(msgspec.json.encode(labeller)).hexdigest()}.jsonl"
        self._lock = threading.Lock()
        self._labels: dict[str, Label] = {}
        # Made now, so that a folder which cannot be written to is found before anything is paid for.
        self._path.parent.mkdir(exist_ok=True, mode=0o700)
        self._path.touch(mode=0o600)
        files.sync_folder(self._path.parent)
        for line in self._path.read_bytes().split(b"\n"):
            with suppress(msgspec.DecodeError, UnicodeError):  # A kill can leave half a line.
                digest, label = msgspec.json.decode(line, type=tuple[str, Label])
                self._labels[digest] = label

    def get(self, transcript: str) -> Label | None:
        return self._labels.get(digest_of(transcript))

    def keep(self, transcript: str, label: Label) -> None:
        digest = digest_of(transcript)
        with self._lock, self._path.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode((digest, label)))
            file.flush()
            os.fsync(file.fileno())
            self._labels[digest] = label


def digest_of(transcript: str) -> str:
    return sha256(transcript.encode()).hexdigest()
