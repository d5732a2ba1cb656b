"""The key under which an agent signs."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import labbook
from labbook.errors import LabbookError, RefusedError
from labbook.ledger import home
from labbook.ledger.keys import ensure_key
from labbook.notebook.signers import own_profile

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class Agent:
    def __init__(self, root: Path, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise RefusedError(
                "An agent's name takes up to 40 small letters, digits and hyphens, as in eval-bot."
            )
        self.book = labbook.open(root, key=ensure_key(home.config_folder() / "agents" / f"{name}.key"))
        self.name = f"{name} (an agent of {own_profile(root).name})"
        self._key = self.book.own_key()

    def admit(self, user: labbook.Notebook) -> str:
        """Has the user's key let the agent's in, if it can and must. Gives a line for the user."""
        theirs = None
        with suppress(LabbookError):  # A user who cannot sign here is told whom to ask.
            theirs = user.own_key().key
            if theirs != self._key.key and self._status() is None:
                user.add_key(self._key.key, name=self.name, title="Admit an agent's key")
        if theirs == self._key.key:
            raise RefusedError("LABBOOK_KEY names the agent's own key. Unset it, or choose another --agent.")
        if self._status() != "active":
            return self._way_in()
        return f"Signing as {self.name}, {self._key.fingerprint}."

    def require_membership(self) -> None:
        """In an open notebook the key could join by itself, but would then go by the user's name."""
        if not self.book.is_member():
            raise RefusedError(self._way_in())

    def _status(self) -> str | None:
        return next((member.status for member in self.book.members() if member.key == self._key.key), None)

    def _way_in(self) -> str:
        if self._status() == "revoked":
            return "This agent's key was revoked. For a new one, start the server with another --agent NAME."
        return (
            "The agent cannot write until a member of the notebook runs:\n"
            f"  labbook key add '{self._key.key}' --name {shlex.quote(self.name)}"
        )
