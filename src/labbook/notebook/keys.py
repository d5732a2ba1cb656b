"""Who may sign."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import sshsig, trust
from labbook.ledger.effects import Admit, Recover, Revoke
from labbook.ledger.members import Profile, is_accepted
from labbook.notebook.base import NotebookBase
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import Signed
from labbook.notebook.signers import find_member, own_profile, read_public_key

if TYPE_CHECKING:
    from labbook.ledger.provenance import Member


class OwnKey(Struct, frozen=True):
    key: str
    fingerprint: str
    name: str
    path: Path


class KeyChange(Struct, frozen=True):
    fingerprint: str
    name: str
    replaces: "Member | None" = None
    set_aside: tuple[str, ...] = ()
    """The names of the records that stop counting."""


class Recovery(Struct, frozen=True):
    record: str
    fingerprint: str
    replaces: str | None
    founder: bool
    """Whether it takes over the right to revoke."""


def own_key(root: Path, path: Path | None = None) -> OwnKey:
    """The key that would sign. It needs no notebook."""
    from labbook.ledger.keys import load_signer

    signer = load_signer(path)
    return OwnKey(signer.key, sshsig.fingerprint(signer.key), own_profile(root).name, signer.path)


class KeyOperations(NotebookBase):
    def own_key(self) -> OwnKey:
        return own_key(self.root, self._key_path)

    def is_member(self) -> bool:
        """Whether your key has been let in, and still counts. It costs no more than signing does."""
        with self._ledger.lock():
            self._ledger.catch_up()
            return self._ledger.chain.members.may_sign(self._signer.key)

    def members(self) -> "tuple[Member, ...]":
        """Every key that was ever let in, the first founder's first."""
        from labbook.ledger.provenance import members_of

        objects = self._snapshot(numbers=False).objects
        return members_of(self._ledger.chain, objects)

    def allowed_signers(self) -> str:
        """The members as a file for `ssh-keygen -Y verify`."""
        from labbook.ledger.provenance import allowed_signers

        return allowed_signers(self.members())

    def add_key(
        self, key: str | os.PathLike[str], *, name: str | None = None, **options: Unpack[SigningOptions]
    ) -> Signed[KeyChange]:
        """Admit a public key, given as text or as a .pub file. Its comment is the default name."""
        public, comment = read_public_key(os.fspath(key))
        fingerprint = sshsig.fingerprint(public)
        name = os.fsencode(name or comment or fingerprint).decode(errors="replace")
        change = KeyChange(fingerprint, " ".join(name.split()))
        with self._draft(Message.of(options)) as draft:
            members = self._ledger.chain.members
            if public in members.revocations:
                raise RefusedError(
                    f"{fingerprint} was revoked, and that is for good. Ask its owner for a new key."
                )
            if members.may_sign(public):
                raise RefusedError(f"{fingerprint} is a member already. `labbook key list` shows them all.")
            draft.effects.append(Admit(key=public, details=draft.put_json(Profile(change.name))))
            return draft.sign("key", "Admit a key", change)

    def revoke_key(
        self, member: str, *, after: str | None = None, **options: Unpack[SigningOptions]
    ) -> Signed[KeyChange]:
        """As the founder, stop a key: what it signs from now on, or signed on a branch not merged yet, is set aside.

        With `after`, a REF, so is all that it signed after that entry.
        """
        from labbook.ledger.restoring import restore
        from labbook.notebook.revocations import effects_of_revoking

        with self._draft(Message.of(options)) as draft:
            known = self.members()
            revoked = find_member(known, member)
            if self._signer.key not in self._ledger.chain.members.founders:
                founders = ", ".join(member.name for member in known if member.founder)
                raise RefusedError(
                    f"Only the founder ({founders}) may revoke a key. "
                    f"If their key is lost, see `labbook key recover -h`."
                )
            if revoked.key == self._signer.key:
                raise RefusedError(
                    "The founder's key cannot revoke itself. "
                    "Run `labbook key recover` with the new key, then revoke this one."
                )
            if revoked.status == "revoked" and after is None:
                raise RefusedError(f"{revoked.name} is revoked already. To set more aside, give --after REF.")
            last_good = None if after is None else self._resolve(draft.before.state, after)
            draft.effects.append(Revoke(key=revoked.key, after=last_good))
            set_aside = effects_of_revoking(self, draft) if last_good else ()
            state = draft.before.state
            change = KeyChange(revoked.fingerprint, revoked.name, None, tuple(map(state.name, set_aside)))
            signed = draft.sign("key", "Revoke a key", change)
        if signed.id and any(state.records[record_id].kind == "redaction" for record_id in set_aside):
            restore(self.root)  # What they removed counts again.
        return signed

    def recover_key(
        self, *, replaces: str | None = None, **options: Unpack[SigningOptions]
    ) -> Signed[KeyChange]:
        """Let your new key in without a member's help. Every reader must then accept it with `trust_key`.

        It `replaces` the member named, else the one with your name, else the only one.
        """
        with self._draft(Message.of(options)) as draft:
            key, profile, members = self._signer.key, own_profile(self.root), self._ledger.chain.members
            known = self.members()
            active = [member for member in known if member.status == "active" and member.key != key]
            lost = find_member(known, replaces) if replaces else _likeliest(active, profile.name)
            if key in members.revocations:
                raise RefusedError("This key was revoked here. Name a new one in LABBOOK_KEY.")
            takes_office = bool(
                lost and lost.founder and lost.key != key and (replaces or not members.may_sign(key))
            )
            if not takes_office and (members.may_sign(key) or members.open):
                raise RefusedError(
                    "This key can sign here already. To take over a lost founder's key, give --replaces FOUNDER."
                )
            draft.effects.append(
                Recover(replaces=lost.key if lost else None, details=draft.put_json(profile))
            )
            return draft.sign("key", "Recover a key", KeyChange(sshsig.fingerprint(key), profile.name, lost))

    def trust_key(self, fingerprint: str) -> tuple[Recovery, ...]:
        """Accept, for this user alone, that a key let itself in. Nothing is signed."""
        with self._ledger.lock():
            self._ledger.problems(objects=False)
            found, accepted = self._ledger.found, trust.accepted()
            claims = [
                (record_id, record, effect)
                for record_id, record in found.items()
                for effect in record.effects
                if isinstance(effect, Recover)
            ]
            named = sshsig.fingerprint(key) if (key := sshsig.find_key(fingerprint)) else fingerprint.strip()
            # In full: a key whose fingerprint merely starts alike is cheap to make.
            chosen = [c for c in claims if sshsig.fingerprint(c[1].signer) in (named, f"SHA256:{named}")]
            if not chosen:
                waiting = {
                    sshsig.fingerprint(r.signer) for i, r, _ in claims if not is_accepted(i, r, accepted)
                }
                listed = f"Waiting to be accepted: {', '.join(sorted(waiting))}."
                raise RefusedError(
                    f"No key {named} has let itself in here. {listed if waiting else 'None waits to be accepted.'}"
                )
            trust.accept(record_id for record_id, _, _ in chosen)
            founders = () if self._ledger.problems(objects=False) else self._ledger.chain.members.founders
        return tuple(
            Recovery(
                record_id,
                sshsig.fingerprint(record.signer),
                sshsig.fingerprint(effect.replaces) if effect.replaces else None,
                record.signer in founders,
            )
            for record_id, record, effect in chosen
        )


def _likeliest(active: "list[Member]", name: str) -> "Member | None":
    namesakes = [member for member in active if member.name == name] or active
    return namesakes[0] if len(namesakes) == 1 else None
