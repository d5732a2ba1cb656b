"""The readable copies under entries/. Editing one changes nothing until `entry amend` signs it."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files, lookahead
from labbook.ledger.folder import read_wording
from labbook.ledger.record import Wording
from labbook.notebook.message import tidy
from labbook.notebook.snapshot import Snapshot
from labbook.state import State

_FENCE = "---\n"


class Words(Struct, frozen=True):
    title: str
    body: str


class Survey(Struct, frozen=True):
    edited: list[str]
    missing: list[str]
    """Both by entry id."""
    unknown: list[str]
    """The names of Markdown files that belong to no entry."""


def path_of(root: Path, state: State, entry_id: str) -> Path:
    return root / f"entries/{state.address(entry_id)}.md"


def write(root: Path, state: State, entry_id: str, wording: Wording) -> None:
    content = f"{_front_matter(state, entry_id)}# {wording.title}\n\n{wording.body}".rstrip() + "\n"
    path = path_of(root, state, entry_id)
    path.parent.mkdir(exist_ok=True)
    files.write_whole(path, content.encode(), through=f"{root}/ledger/.incoming")


def read(path: Path) -> Words:
    """The heading and the prose under it. The front matter repeats what is signed for good, so is not read."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RefusedError(f"{path} is not UTF-8. Save it as UTF-8 and try again.") from None
    if text.startswith(_FENCE):
        text = text.partition(f"\n{_FENCE}")[2]
    heading, _, body = text.lstrip().partition("\n")
    if not heading.startswith("# "):
        raise RefusedError(f"{path} has lost its title. Put a line `# Title` before the prose.")
    return Words(heading[2:].strip(), tidy(body))


def is_edited(path: Path, wording: Wording) -> bool:
    try:
        # Reading as text turns a lone carriage return into a line end, so the signed prose is compared likewise.
        return read(path) != Words(wording.title, wording.body.replace("\r", "\n"))
    except FileNotFoundError:
        return False
    except RefusedError:
        return True


def is_merged_from(path: Path, wordings: Iterable[Wording]) -> bool:
    """Whether it holds only signed lines, as git leaves it when two clones each amended the entry."""
    signed = {line for wording in wordings for line in f"# {wording.title}\n{wording.body}".splitlines()}
    try:
        words = read(path)
    except RefusedError:
        return False
    return signed.issuperset(filter(None, f"# {words.title}\n{words.body}".splitlines()))


def survey(root: Path, snapshot: Snapshot) -> Survey:
    """Reads only the copies that changed since they were last found to match."""
    state, objects = snapshot.state, snapshot.objects
    stamps = lookahead.stamps(root / "entries")
    known = snapshot.cache.load("entry-copies", set[int]) or set()
    edited, missing, matches = [], [], []
    for entry_id, latest in state.latest_wordings().items():
        stamp = stamps.pop(name := f"{state.address(entry_id)}.md", None)
        if stamp is None:
            missing.append(entry_id)
        elif (match := _match(stamp, latest)) in known:
            matches.append(match)
        else:
            path = root / "entries" / name
            settled = files.settled_stamp(path.stat())
            if is_edited(path, read_wording(objects, state.records[latest])):
                edited.append(entry_id)
            else:
                matches.append(_match(settled, latest))
    if not known.issuperset(matches):
        snapshot.cache.save("entry-copies", matches)
    return Survey(edited, missing, sorted(name for name in stamps if name.endswith(".md")))


def _match(stamp: int, wording: str) -> int:
    """One number for a file as it was and the record whose wording it held."""
    return stamp ^ int(wording[:15], 16)


def _front_matter(state: State, entry_id: str) -> str:
    record = state.records[entry_id]
    fields = {"id": _quoted(entry_id), "kind": record.kind, "date": record.date}
    for type in dict.fromkeys(link.type for link in record.links):
        # By id: a name is made of the other entry's title, which may have to be redacted.
        fields[type] = _quoted([link.target[:8] for link in record.links if link.type == type])
    return _FENCE + "".join(f"{name}: {value}\n" for name, value in fields.items()) + _FENCE + "\n"


def _quoted(value: object) -> str:
    return msgspec.json.encode(value).decode()
