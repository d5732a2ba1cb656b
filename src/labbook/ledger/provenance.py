"""Who could sign, what was removed and what was attested: what a reader needs beside the entries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labbook.ledger.chain import Chain
from labbook.ledger.effects import Admit, Amend, Found, Join, Recover, Redact, Revoke, Timestamp
from labbook.ledger.folder import read_wording
from labbook.ledger.members import key_of, member_name
from labbook.ledger.objects import Objects
from labbook.ledger.problems import Problem, damage, give_up, object_path
from labbook.ledger.sshsig import NAMESPACE, fingerprint

Action = Literal["founded", "admitted", "joined", "recovered", "revoked"]
_ACTIONS: dict[type, Action] = {
    Found: "founded",
    Admit: "admitted",
    Join: "joined",
    Recover: "recovered",
    Revoke: "revoked",
}


class Member(Struct, frozen=True):
    key: str
    fingerprint: str
    name: str
    founder: bool
    status: Literal["active", "revoked", "set aside"]
    """Set aside: only records that do not count let it in."""
    records: int


class KeyEvent(Struct, frozen=True):
    record: str
    date: str
    action: Action
    fingerprint: str
    name: str
    by: str
    replaces: str | None
    set_aside: bool


class Redaction(Struct, frozen=True):
    record: str
    date: str
    by: str
    reason: str
    entries: tuple[str, ...]
    """The ids of the records whose objects it changed."""
    removed: int
    replaced: int


class Authority(Struct, frozen=True):
    """The details of a timestamp. The address is its signer's word."""

    url: str


class Attestation(Struct, frozen=True):
    record: str
    authority: str
    time: str
    signed_by: str
    heads: tuple[str, ...]
    trusted: bool


class Provenance(Struct, frozen=True, kw_only=True):
    notebook: str
    open: bool
    founder: str
    heads: tuple[str, ...]
    records: int
    set_aside: tuple[str, ...]
    members: tuple[Member, ...]
    key_events: tuple[KeyEvent, ...]
    redactions: tuple[Redaction, ...]
    timestamps: tuple[Attestation, ...]


def provenance(chain: Chain, objects: Objects, roots: Sequence[Path] = ()) -> Provenance:
    """`roots` are the certificates of the timestamp authorities that the reader trusts."""
    timestamps, problems = attestations(chain, objects, roots)
    if problems:
        raise damage(problems)
    members = members_of(chain, objects)
    names = {member.key: member.name for member in members}
    return Provenance(
        notebook=chain.notebook,
        open=chain.members.open,
        founder=fingerprint(chain.members.founders[0]),
        heads=chain.heads,
        records=len(chain.records),
        set_aside=tuple(filter(chain.members.set_aside.__contains__, chain.records)),
        members=members,
        key_events=_key_events(chain, names),
        redactions=_redactions(chain, objects, names),
        timestamps=timestamps,
    )


def members_of(chain: Chain, objects: Objects) -> tuple[Member, ...]:
    members = chain.members
    signed = Counter(record.signer for record in chain.records.values())
    return tuple(
        Member(
            key=key,
            fingerprint=fingerprint(key),
            name=member_name(members, chain.records, objects, key),
            founder=key in members.founders,
            status="revoked"
            if key in members.revocations
            else "active"
            if members.may_sign(key)
            else "set aside",
            records=signed[key],
        )
        for key in members.admissions
    )


def allowed_signers(members: Iterable[Member]) -> str:
    """For `ssh-keygen -Y verify`. A key's principal is its fingerprint, since names are neither unique nor safe."""
    return "".join(f'{m.fingerprint} namespaces="{NAMESPACE.decode()}" {m.key}\n' for m in members)


def attestations(
    chain: Chain, objects: Objects, roots: Sequence[Path]
) -> tuple[tuple[Attestation, ...], list[Problem]]:
    stamps = [
        (record_id, record, effect, token)
        for record_id, record in chain.records.items()
        if record.kind == "timestamp" and record_id not in chain.members.set_aside
        for effect in record.effects
        if isinstance(effect, Timestamp)
        for token in filter(None, map(objects.current, effect.parts))
    ]
    if not stamps and not roots:
        return (), []
    from labbook.ledger import timestamps

    trusted = timestamps.read_roots(roots)
    found, problems = [], []
    for record_id, record, effect, name in stamps:
        try:
            stamped = timestamps.statement(record.notebook, record.parents)
            token = timestamps.check_token(objects.read(name), stamped, trusted)
        except timestamps.BadTokenError as error:
            repair = f"Ask its signer how it was made, and {give_up(name)}."
            problems.append(Problem("bad-timestamp", object_path(name), str(error), repair))
            continue
        url = objects.load(effect.details, Authority).url if objects.current(effect.details or "") else ""
        found.append(Attestation(record_id, url, token.time, token.signed_by, record.parents, token.trusted))
    return tuple(found), problems


def _key_events(chain: Chain, names: dict[str, str]) -> tuple[KeyEvent, ...]:
    return tuple(
        KeyEvent(
            record=record_id,
            date=record.recorded_at[:10],
            action=_ACTIONS[type(effect)],
            fingerprint=fingerprint(key),
            name=names.get(key) or fingerprint(key),
            by=names[record.signer],
            replaces=fingerprint(effect.replaces)
            if isinstance(effect, Recover) and effect.replaces
            else None,
            set_aside=record_id in chain.members.set_aside,
        )
        for record_id, record in chain.records.items()
        for effect in record.effects
        if type(effect) in _ACTIONS and (key := key_of(record, effect))
    )


def _redactions(chain: Chain, objects: Objects, names: dict[str, str]) -> tuple[Redaction, ...]:
    if not chain.tombstones.successors:
        return ()
    owners: dict[str, dict[str, None]] = {}
    found = []
    for record_id, record in chain.records.items():
        amended = [effect.target for effect in record.effects if isinstance(effect, Amend)]
        redacts = [effect for effect in record.effects if isinstance(effect, Redact)]
        replacements = {effect.replacement for effect in redacts}
        for name in (chain.tombstones.successors.keys() & record.objects()) - replacements:
            owners.setdefault(name, {}).update(dict.fromkeys((*amended, record_id)))
        if redacts and record_id not in chain.members.set_aside:
            for effect in redacts:
                if effect.replacement:
                    owners.setdefault(effect.replacement, {}).update(owners.get(effect.object, {}))
            entries = {owner: None for effect in redacts for owner in owners.get(effect.object, ())}
            replaced = sum(effect.replacement is not None for effect in redacts)
            reason = read_wording(objects, record).title
            by, date = names[record.signer], record.recorded_at[:10]
            found.append(
                Redaction(record_id, date, by, reason, tuple(entries), len(redacts) - replaced, replaced)
            )
    return tuple(found)
