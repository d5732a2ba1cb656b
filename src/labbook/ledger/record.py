"""A record: its fields, and its exact bytes in both directions."""

import datetime
import re
from hashlib import sha256
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from labbook.errors import CheckFailedError, RefusedError
from labbook.ledger import sshsig
from labbook.ledger.effects import (
    Admit,
    Amend,
    Batch,
    Effect,
    Found,
    Join,
    Launch,
    Reaffirm,
    Recover,
    Redact,
    Revoke,
    Timestamp,
    Version,
    named_records,
)

FORMAT = 1
MAX_RECORD_BYTES = 8_000_000

ListedKind = Literal["run", "note", "decision", "plan", "correction", "finding", "release"]
Kind = ListedKind | Literal["key", "amendment", "reaffirmation", "redaction", "timestamp", "launch"]
LinkType = Literal["overturns", "supersedes", "supplements", "relies_on", "reinstates"]
LISTED_KINDS: tuple[ListedKind, ...] = get_args(ListedKind)
LINK_TYPES: tuple[LinkType, ...] = get_args(LinkType)
WITHDRAWING: tuple[LinkType, ...] = ("overturns", "supersedes")
RULINGS: tuple[LinkType, ...] = (*WITHDRAWING, "reinstates")
"""The links that decide whether their target is in force."""
# Records of these kinds are not listed as entries, so they may not carry what would change a number unseen.
_KIND_FOR_EFFECT: dict[type, Kind] = {
    Found: "key",
    Admit: "key",
    Recover: "key",
    Revoke: "key",
    Amend: "amendment",
    Reaffirm: "reaffirmation",
    Redact: "redaction",
    Timestamp: "timestamp",
    Launch: "launch",
}

HASH = re.compile(r"[0-9a-f]{64}")
IDENTIFIER = re.compile(r"[a-z_][a-z0-9_]{0,62}")
"""The name of a table or a finding. Lower case, since SQL and some file systems ignore case."""
_RECORD_PATH = re.compile(r"ledger/records/([0-9a-f]{64})\.txt")
_RANDOM_ID = re.compile(r"[0-9a-f]{32}")
_BATCH_ID = re.compile(r"[0-9a-f]{12}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)


class MalformedError(CheckFailedError):
    """The bytes are not a record."""


class NewerFormatError(RefusedError):
    """A record that only a later labbook understands. Reading around it could give a wrong number."""

    def __init__(self, message: str, signer: str = "") -> None:
        super().__init__(message)
        self.signer = signer


class Link(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    type: LinkType
    target: str
    keep_data: bool = False


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    format: int
    notebook: str
    parents: tuple[str, ...]
    nonce: str
    signer: str
    kind: Kind
    date: str
    recorded_at: str
    text: str
    """The object that holds its `Wording`."""
    attachments: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    effects: tuple[Effect, ...] = ()
    moves: str | None = None
    """The object that holds the before and after of each finding that it moved."""

    def objects(self) -> list[str]:
        named = [self.text, *self.attachments]
        if self.moves:
            named.append(self.moves)
        for effect in self.effects:
            named += effect.objects()
        return named

    def targets(self) -> list[str]:
        """The records that its links and effects name. Each must be an ancestor."""
        named = [link.target for link in self.links]
        for effect in self.effects:
            named += named_records(effect)
        return named


class Wording(Struct, frozen=True, omit_defaults=True):
    """What the author of an entry wrote."""

    name: str
    title: str
    body: str = ""
    attachments: tuple[str, ...] = ()
    """A file name for each of the record's attachments."""
    numbers: dict[str, str] = {}
    """Each `finding(...)` call in the prose, with what it showed at signing."""
    drafted_by: str | None = None
    """The model that drafted the prose, if one did."""


class _Envelope(Struct):
    """The fields that every format version keeps."""

    format: int
    signer: str


def now() -> str:
    """The clock, as records and receipts write it."""
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def encode(record: Record) -> bytes:
    """The bytes that are signed and hashed."""
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


def record_id(payload: bytes) -> str:
    return sha256(payload).hexdigest()


def id_in(path: str) -> str | None:
    """The id that a record file's path gives, if it is one."""
    found = _RECORD_PATH.fullmatch(path)
    return found[1] if found else None


def split(content: bytes) -> tuple[bytes, bytes]:
    """A record file's JSON and its armoured signature."""
    payload, begin, rest = content.partition(sshsig.BEGIN)
    if not begin:
        changed = sshsig.BEGIN.replace(b"\n", b"\r\n") in content
        raise MalformedError("its line endings were changed" if changed else "it has no signature")
    return payload, begin + rest


def read(content: bytes, named: str) -> Record:
    """The record in a file whose name gives its id as `named`."""
    payload, signature = split(content)
    if record_id(payload) != named:
        raise MalformedError("its content no longer matches its name")
    return parse(payload, signature)


def parse(payload: bytes, signature: bytes) -> Record:
    """Check the signature, then the fields. Says nothing of parents, links or membership."""
    try:
        envelope = msgspec.json.decode(payload, type=_Envelope)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MalformedError(f"it is not a record ({error})") from None
    _require(sshsig.KEY, envelope.signer, "signer")
    sshsig.verify(payload, signature, envelope.signer)
    if envelope.format > FORMAT:
        raise NewerFormatError(
            f"it is in format {envelope.format}, and this labbook reads format {FORMAT}", envelope.signer
        )
    try:
        record = msgspec.json.decode(payload, type=Record)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if re.match(r"Invalid value .* at `\$\.effects\[\d+\]\.type`", str(error)):
            raise NewerFormatError(
                "it has an effect that this labbook does not know", envelope.signer
            ) from None
        raise MalformedError(f"it is not a record ({error})") from None
    # One spelling only: a repeated key could otherwise read differently to a person and to labbook.
    if record.format != FORMAT or encode(record) != payload:
        raise MalformedError("its JSON is not laid out as the format requires")
    check_fields(record)
    return record


def check_fields(record: Record) -> None:
    _require(_RANDOM_ID, record.notebook, "notebook id")
    _require(_RANDOM_ID, record.nonce, "nonce")
    _require(_DATE, record.date, "date")
    _require(_INSTANT, record.recorded_at, "recorded_at")
    try:
        datetime.date.fromisoformat(record.date)
        datetime.datetime.fromisoformat(record.recorded_at)
    except ValueError:
        raise MalformedError("its date or time does not exist") from None
    for name in (*record.parents, *record.targets(), *record.objects()):
        _require(HASH, name, "hash")
    if list(record.parents) != sorted(set(record.parents)):
        raise MalformedError("its parents are repeated or out of order")
    listed = record.kind in LISTED_KINDS
    if record.links and not listed:
        raise MalformedError(f"a record of kind {record.kind} may have no links")
    does = [type(effect) for effect in record.effects]
    is_misplaced = Found in does if record.parents else does != [Found]
    if is_misplaced:
        raise MalformedError(
            "a record has no parents if and only if it founds a notebook, and then does no more"
        )
    for effect in record.effects:
        only_in = _KIND_FOR_EFFECT.get(type(effect))
        if type(effect) is not Join and not (record.kind == only_in if only_in else listed):
            raise MalformedError(
                f"a record of kind {record.kind} may not have a {type(effect).__name__} effect"
            )
        _check_effect(effect)


def _check_effect(effect: Effect) -> None:
    _require(IDENTIFIER, getattr(effect, "table", "none"), "table name")
    match effect:
        case Batch():
            _require(_BATCH_ID, effect.id, "batch id")
            if len(effect.rows) != len(effect.parts) or any(count < 0 for count in effect.rows):
                raise MalformedError("its row counts do not fit its parts")
        case Version():
            _require(IDENTIFIER, effect.finding, "finding name")
        case Admit(key=key) | Revoke(key=key) | Recover(replaces=str(key)):
            _require(sshsig.KEY, key, "key")
        case Redact():
            _require(HASH, effect.object, "hash")


def _require(pattern: re.Pattern[str], value: str, what: str) -> None:
    if not pattern.fullmatch(value):
        raise MalformedError(f"{value[:80]!r} is not a valid {what}")
