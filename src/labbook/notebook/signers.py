"""Who signs, and whether they may."""

import getpass
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from labbook.errors import RefusedError
from labbook.ledger import files, sshsig
from labbook.ledger.members import Membership, Profile
from labbook.ledger.repository import Repository, UnreadableHistoryError

if TYPE_CHECKING:
    from labbook.ledger.provenance import Member

_MAX_KEY_BYTES = 64_000


def own_profile(root: Path) -> Profile:
    """The name that a key goes by: LABBOOK_AUTHOR, else git's user.name, else the login name."""
    name = os.environ.get("LABBOOK_AUTHOR", "").strip()
    with suppress(UnreadableHistoryError):
        name = name or (Repository.around(root) or Repository(root / ".git", "")).setting("user.name")
    with suppress(OSError, KeyError):
        name = name or getpass.getuser()
    return Profile(os.fsencode(name).decode(errors="replace") or "unnamed")


def must_join(members: Membership, key: str) -> bool:
    """Whether the key's next record has to bring it in. Refuses a key that cannot sign here."""
    if key in members.revocations:
        raise RefusedError(
            "Your key was revoked in this notebook, so what it signs would not count. "
            "Make another with `ssh-keygen -t ed25519`, name it in LABBOOK_KEY, and ask a member to add it."
        )
    if members.may_sign(key):
        return False
    if members.open:
        return True
    raise RefusedError(
        "You are not a member of this notebook. Ask a member to run this, commit and push:\n"
        f"  labbook key add '{key}' --name {shlex.quote(own_profile(Path.cwd()).name)}\n"
        "If you were a member and lost your key, run `labbook key recover`."
    )


def read_public_key(given: str) -> tuple[str, str]:
    """A key and its comment, from the text of a .pub file or from its path."""
    text = given
    if not sshsig.find_key(given) and not given.startswith(("ssh-", "ecdsa-", "sk-", "SHA256:", "-----")):
        try:
            content = files.read_regular(os.path.expanduser(given), _MAX_KEY_BYTES)[0]  # noqa: PTH111
        except OSError as error:
            raise RefusedError(
                f"{given[:80]} is not a public key, and cannot be read as a file: {error.strerror}."
            ) from None
        text = (content or b"").decode(errors="replace")
    if "PRIVATE KEY" in text:
        raise RefusedError("That is a private key, which must stay with its owner. Give its .pub file.")
    key = sshsig.find_key(text)
    if not key:
        raise RefusedError(
            "That is not one Ed25519 public key. Its owner gets it from `labbook key show`: ssh-ed25519 AAAA..."
        )
    return key, text.partition(key.split()[1])[2].partition("\n")[0].strip()


def find_member(members: "Sequence[Member]", named: str) -> "Member":
    """By name, by public key, or by the start of a fingerprint."""
    start = f"SHA256:{named.removeprefix('SHA256:')}"
    found = [m for m in members if m.key == sshsig.find_key(named) or m.fingerprint == start]
    found = found or [m for m in members if m.name.casefold() == named.casefold()]
    found = found or [
        m for m in members if len(start) > len("SHA256:abc") and m.fingerprint.startswith(start)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join(member.fingerprint for member in found)
        raise RefusedError(f"{named!r} names {len(found)} keys: {choices}. Give one of these fingerprints.")
    raise RefusedError(f"No member is called {named!r}. Give a name or fingerprint from `labbook key list`.")
