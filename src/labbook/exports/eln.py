"""An .eln archive: a zipped RO-Crate with one folder at its root, as electronic lab notebooks exchange."""

import html
import mimetypes
import re
import zipfile
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from labbook.engine.connection import Connection
from labbook.exports import folders
from labbook.exports.contents import SIGNATURE, Contents
from labbook.exports.placing import replacing_file, workspace
from labbook.ledger import files
from labbook.ledger.folder import read_wording
from labbook.ledger.objects import Objects
from labbook.ledger.problems import record_path
from labbook.receipts import receipt_of
from labbook.state import Entry, State

if TYPE_CHECKING:
    from labbook.findings import Findings

Entity = dict[str, Any]
_CRATE = "https://w3id.org/ro/crate/1.1"
_UNSTATED_LICENCE = "No licence is stated. Ask the authors before reusing this."
_MEDIA_TYPES = {".md": "text/markdown", ".csv": "text/csv", ".json": "application/json"}
_DESCRIPTIONS = {
    "tables": "The valid, current rows of each table.",
    "invalid": "The trials that never happened and wait for a re-run.",
    "history": "Every version of every row, with its status.",
    "findings": "The result of each finding that stands.",
    "notebook": "The entries and their links, as tables.",
}


def is_export(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == SIGNATURE.encode()


class Crate:
    def __init__(
        self, root: Path, state: State, objects: Objects, findings: "Findings", author: Callable[[str], str]
    ) -> None:
        """`author` gives the name that goes with a key."""
        self._root, self._state, self._objects, self._findings = root, state, objects, findings
        self._author = author
        self._members: dict[str, Path | bytes] = {}
        self._graph: list[Entity] = []

    def write(
        self, connection: Connection, contents: Contents, path: Path, licence: str | None
    ) -> dict[str, int]:
        with workspace(path.resolve()) as folder, replacing_file(path) as draft:
            rows = folders.fill(connection, contents, folder, "csv")
            parts = [*map(self._entry, self._state.entries()), *self._sheets(folder), self._ledger()]
            self._members["ro-crate-metadata.json"] = self._metadata(contents, parts, licence)
            top = _file_name(path.stem)
            with zipfile.ZipFile(
                draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as zipped:
                zipped.comment = SIGNATURE.encode()
                for name, content in self._members.items():
                    if isinstance(content, bytes):
                        zipped.writestr(f"{top}/{name}", content)
                    else:
                        zipped.write(content, f"{top}/{name}")
        return rows

    def _entry(self, entry: Entry) -> Entity:
        folder = f"entries/{entry.address}/"
        latest = self._state.records[entry.wordings[-1]]
        wording = read_wording(self._objects, latest)
        body, stale = self._findings.thaw_as_text(wording) if wording.numbers else (wording.body, False)
        flags = entry.flags + (["its numbers have moved"] if stale else [])
        title = f"[{', '.join(flags)}] {entry.title}" if flags else entry.title
        paragraphs = ["\n".join(f"- {label}: {text}" for label, text in self._facts(entry)), body]
        parts = [self._file(f"{folder}entry.md", "\n\n".join([f"# {title}", *paragraphs]).encode() + b"\n")]
        for number, (name, stored) in enumerate(
            zip(wording.attachments, latest.attachments, strict=False), 1
        ):
            if self._objects.current(stored):
                parts.append(self._file(f"{folder}{number}-{_file_name(name)}", self._objects.path(stored)))
        related = [f"entries/{self._state.address(link.target)}/" for link in entry.links]
        return self._add(
            folder,
            "Dataset",
            name=title,
            identifier=entry.id,
            genre=entry.kind,
            creativeWorkStatus=entry.status,
            keywords=", ".join([entry.kind, *flags]),
            temporalCoverage=entry.date,
            dateCreated=entry.recorded_at,
            dateModified=latest.recorded_at,
            author=_person(entry.signer),
            # Other notebooks show this as HTML.
            text="".join(f"<p>{html.escape(text)}</p>".replace("\n", "<br>") for text in paragraphs if text),
            mentions=[{"@id": quote(other)} for other in related],
            hasPart=parts,
        )

    def _facts(self, entry: Entry) -> Iterator[tuple[str, str]]:
        name = self._state.name
        yield from (("kind", entry.kind), ("date", entry.date), ("signed by", self._author(entry.signer)))
        yield from ((link.type.replace("_", " "), name(link.target)) for link in entry.links)
        yield from (("withdrawn by", name(other)) for other in entry.withdrawn_by)
        if receipt := receipt_of(self._state, self._objects, entry.id):
            yield from receipt.facts()

    def _sheets(self, folder: Path) -> Iterator[Entity]:
        yield self._file(folders.MANIFEST, folder / folders.MANIFEST)
        for name, description in _DESCRIPTIONS.items():
            if parts := [
                self._file(f"{name}/{path.name}", path) for path in sorted(folder.glob(f"{name}/*"))
            ]:
                yield self._add(
                    f"{name}/", "Dataset", name=name.title(), description=description, hasPart=parts
                )

    def _ledger(self) -> Entity:
        for record_id, record in self._state.records.items():
            self._members[record_path(record_id)] = self._root / record_path(record_id)
            for name in filter(None, map(self._objects.current, record.objects())):
                self._members[f"ledger/objects/{name}"] = self._objects.path(name)
        description = "The signed records and objects. `labbook verify` checks them once unpacked."
        return self._add("ledger/", "Dataset", name="Ledger", description=description)

    def _metadata(self, contents: Contents, parts: list[Entity], licence: str | None) -> bytes:
        records, manifest = self._state.records, contents.manifest
        signers = dict.fromkeys(record.signer for record in records.values())
        for key in signers:
            self._graph.append(
                _person(key) | {"@type": "Person", "name": self._author(key), "identifier": key}
            )
        is_address = bool(licence and re.match(r"https?://\S+$", licence))
        terms = {"@id": licence if is_address else "#licence"}
        wording = licence or _UNSTATED_LICENCE
        self._graph.append(terms | {"@type": "CreativeWork", "name": wording, "description": wording})
        self._graph.append({"@id": "#labbook", "@type": "Organization", "name": "labbook"})
        descriptor = {
            "@id": "ro-crate-metadata.json",
            "@type": "CreativeWork",
            "about": {"@id": "./"},
            "conformsTo": {"@id": _CRATE},
            "sdPublisher": {"@id": "#labbook"},
            "version": "1.0",
        }
        root = {
            "@id": "./",
            "@type": "Dataset",
            "name": self._state.entry(next(iter(records))).title,
            "description": f"A labbook notebook, at the ledger heads {', '.join(manifest.heads)}.",
            "identifier": manifest.notebook,
            "datePublished": max(record.recorded_at for record in records.values())[:10],
            "license": terms,
            "author": list(map(_person, signers)),
            "hasPart": parts,
        }
        document = {"@context": [f"{_CRATE}/context", {"sha256": "http://schema.org/sha256"}]}
        return msgspec.json.format(
            msgspec.json.encode(document | {"@graph": [descriptor, root, *self._graph]})
        )

    def _file(self, name: str, content: Path | bytes) -> Entity:
        self._members[name] = content
        path = Path(name)
        return self._add(
            name,
            "File",
            name=path.name,
            encodingFormat=_MEDIA_TYPES.get(path.suffix)
            or mimetypes.guess_type(name)[0]
            or "application/octet-stream",
            contentSize=str(len(content) if isinstance(content, bytes) else content.stat().st_size),
            sha256=sha256(content).hexdigest() if isinstance(content, bytes) else files.hash_file(content),
        )

    def _add(self, path: str, type: str, /, **properties: Any) -> Entity:
        """Gives a reference to the new entity."""
        reference = {"@id": quote(path)}
        self._graph.append(reference | {"@type": type} | {k: v for k, v in properties.items() if v})
        return reference


def _person(key: str) -> Entity:
    return {"@id": f"#signer-{sha256(key.encode()).hexdigest()[:16]}"}


def _file_name(name: str) -> str:
    """A name from the ledger becomes a path when the archive is unpacked, on any system."""
    return re.sub(r"[^\w.-]", "_", name)[-80:].strip(".") or "notebook"
