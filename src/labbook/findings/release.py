"""A named snapshot of all findings."""

from msgspec import Struct


class Release(Struct, frozen=True, kw_only=True):
    name: str
    address: str
    """Safe in a URL: the name, with the start of the entry's id if merged branches each used that name."""
    entry: str
    date: str
    title: str
    withdrawn: bool
    findings: tuple[str, ...]
    numbers: dict[str, str]
    """What each call in the findings' titles, prose and limits showed."""
