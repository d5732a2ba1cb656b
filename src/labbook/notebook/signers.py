"""Who signs, and whether they may."""

import getpass
import os
from contextlib import suppress
from pathlib import Path

from labbook.errors import RefusedError
from labbook.ledger.members import Membership, Profile


def own_profile(root: Path) -> Profile:
    """The name that a key goes by: LABBOOK_AUTHOR, else git's user.name, else the login name."""
    name = os.environ.get("LABBOOK_AUTHOR", "").strip()
    if not name:
        import subprocess

        with suppress(OSError):
            asked = subprocess.run(["git", "config", "user.name"], cwd=root, capture_output=True, check=False)
            name = asked.stdout.decode(errors="replace").strip()
    with suppress(OSError, KeyError):
        name = name or getpass.getuser()
    return Profile(name or "unnamed")


def must_join(members: Membership, key: str) -> bool:
    """Whether the key's next record has to bring it in. Refuses a key that cannot sign here."""
    if key in members.revocations:
        raise RefusedError(
            "Your key was revoked in this notebook, so what it signs would not count. Use another."
        )
    if not members.set_aside.issuperset(members.admissions.get(key, ())):
        return False
    if members.open:
        return True
    raise RefusedError(
        f"You are not a member of this notebook. Ask a member to run:\n  labbook key add '{key}'"
    )
