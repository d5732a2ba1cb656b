"""What a record can do. Effects hold structure only: `details` names a JSON object, `parts` bulk objects."""

from msgspec import Struct


class _Effect(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    details: str | None = None
    parts: tuple[str, ...] = ()

    def objects(self) -> tuple[str, ...]:
        return (self.details, *self.parts) if self.details else self.parts


class Found(_Effect, frozen=True, tag="found"):
    """Starts the notebook, with the signer as founder."""

    open: bool


class Admit(_Effect, frozen=True, tag="admit"):
    key: str


class Join(_Effect, frozen=True, tag="join"):
    """The signer joins an open notebook."""


class Recover(_Effect, frozen=True, tag="recover"):
    """The signer joins a closed notebook unasked, in place of the lost key `replaces`."""

    replaces: str | None = None


class Revoke(_Effect, frozen=True, tag="revoke"):
    """Of the key's records, only the ancestors of this one count; or only `after` and its ancestors."""

    key: str
    after: str | None = None


class Redact(_Effect, frozen=True, tag="redact"):
    """A tombstone: `object` is gone for good, and `replacement`, if any, is read in its place."""

    object: str
    replacement: str | None = None

    def objects(self) -> tuple[str, ...]:
        return (*super().objects(), self.replacement) if self.replacement else super().objects()


class Timestamp(_Effect, frozen=True, tag="timestamp"):
    """An RFC 3161 token on the record's parents."""


class Amend(_Effect, frozen=True, tag="amend"):
    """The record's text is the new wording of `target`."""

    target: str


class Reaffirm(_Effect, frozen=True, tag="reaffirm"):
    target: str


class Rules(_Effect, frozen=True, tag="rules"):
    table: str


class Batch(_Effect, frozen=True, tag="batch"):
    """Rows, in Parquet `parts`. `id` is not the record's, so that `_row` is known before signing."""

    table: str
    id: str
    schema: str
    rows: tuple[int, ...]
    """How many rows each part holds."""
    exhaustive: bool = False
    updates: str | None = None

    def objects(self) -> tuple[str, ...]:
        return (self.schema, *super().objects())


class RowChange(_Effect, frozen=True):
    table: str
    touches: tuple[str, ...]
    """The entries whose rows it changes."""


class Invalidate(RowChange, frozen=True, tag="invalidate"):
    pass


class Regrade(RowChange, frozen=True, tag="regrade"):
    pass


class Retire(RowChange, frozen=True, tag="retire"):
    pass


class Version(_Effect, frozen=True, tag="version"):
    finding: str


class Release(_Effect, frozen=True, tag="release"):
    pass


class Launch(_Effect, frozen=True, tag="launch"):
    """What a command was given, signed before it started."""


class Receipt(_Effect, frozen=True, tag="receipt"):
    launch: str


class Audit(_Effect, frozen=True, tag="audit"):
    table: str


Effect = (
    Found
    | Admit
    | Join
    | Recover
    | Revoke
    | Redact
    | Timestamp
    | Amend
    | Reaffirm
    | Rules
    | Batch
    | Invalidate
    | Regrade
    | Retire
    | Version
    | Release
    | Launch
    | Receipt
    | Audit
)


def named_records(effect: Effect) -> tuple[str, ...]:
    match effect:
        case Amend(target=target) | Reaffirm(target=target) | Receipt(launch=target):
            return (target,)
        case Batch(updates=str(target)) | Revoke(after=str(target)):
            return (target,)
        case RowChange(touches=touches):
            return touches
    return ()
