"""What a redaction reports."""

from msgspec import Struct


class Place(Struct, frozen=True):
    object: str
    role: str
    entries: tuple[str, ...]
    """The names of the entries that hold the object."""


class Redacted(Struct, frozen=True, kw_only=True):
    removed: tuple[Place, ...]
    replaced: tuple[Place, ...]
    remaining: tuple[Place, ...]
    """Other objects that hold the same text."""
    not_searched: tuple[Place, ...]
    """Images, an audit's reasons and the like, which may show the text without holding its bytes."""
    signed_names: tuple[str, ...]
    """Names of tables and findings that hold the text. They are in records, which cannot change."""
    files: tuple[str, ...]
    """Files in the notebook's folder that still hold it."""
    commits: tuple[str, ...]
    """The commits that brought the objects into git's history, which still holds them."""
