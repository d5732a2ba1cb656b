"""The recovered keys that this reader accepts. Like SSH's known hosts, no notebook can ship them."""

import os
from collections.abc import Iterable
from contextlib import suppress

from labbook.ledger import home


def accepted() -> frozenset[str]:
    """The ids of accepted recovery records, and the ids or key fingerprints in LABBOOK_TRUST."""
    named = os.environ.get("LABBOOK_TRUST", "").replace(",", " ").split()
    with suppress(OSError, RuntimeError):
        named += os.listdir(home.config_folder() / "trusted")
    return frozenset(named)


def accept(recoveries: Iterable[str]) -> None:
    """By record and not by key, so that an accepted key cannot go on to claim the founder's place."""
    for record_id in recoveries:
        home.create_secret(home.config_folder() / "trusted" / record_id, b"")
