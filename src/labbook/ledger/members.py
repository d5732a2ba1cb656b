"""Whose records count. No I/O but for the names that keys go by."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from labbook.ledger import sshsig
from labbook.ledger.effects import Admit, Effect, Found, Join, Recover, Revoke
from labbook.ledger.graph import Graph
from labbook.ledger.objects import Objects
from labbook.ledger.problems import Problem, intruder, record_path
from labbook.ledger.record import Record


class Profile(Struct, frozen=True):
    """The details of an effect that brings a key in. The name is its signer's word."""

    name: str


class Membership(Struct, frozen=True):
    founders: tuple[str, ...]
    """The keys that may revoke now: one, unless merged branches each recovered the founder's."""
    open: bool
    admissions: dict[str, list[str]]
    """For each key, the records that let it in."""
    revocations: dict[str, list[str]]
    recoveries: tuple[str, ...]
    """Records that count only for a reader who accepts them."""
    set_aside: frozenset[str]
    """Records that a revocation did not keep. They stay in the ledger and do nothing."""

    def may_sign(self, key: str) -> bool:
        return key not in self.revocations and not self.set_aside.issuperset(self.admissions.get(key, ()))


def is_accepted(record_id: str, record: Record, accepted: Collection[str]) -> bool:
    return record_id in accepted or sshsig.fingerprint(record.signer) in accepted


def check_members(
    records: Mapping[str, Record], graph: Graph, accepted: Collection[str]
) -> tuple[Membership, list[Problem]]:
    """`records` are in order, and the first founds the notebook. `accepted` is the reader's trust."""
    founding, first = next(iter(records.items()))
    is_open = any(isinstance(effect, Found) and effect.open for effect in first.effects)
    office = _FoundersOffice(records, graph, accepted)
    revocations = office.revocations()
    admissions = {first.signer: [founding]}
    set_aside: set[str] = set()
    problems, unaccepted = [], set()
    for record_id, record in records.items():
        signer, does = record.signer, set(map(type, record.effects))
        if record_id == founding:
            continue
        if record_id in office.recoveries or (is_open and Join in does):
            admissions.setdefault(signer, []).append(record_id)
        grounds = [a for a in admissions.get(signer, ()) if a == record_id or graph.precedes(a, record_id)]
        if Recover in does and record_id not in office.recoveries:
            unaccepted.add(signer)
        if signer in unaccepted and (Recover in does or not grounds):
            problems.append(_unaccepted(record_id, record))
            continue
        if not grounds:
            cause = f"it is signed by {sshsig.fingerprint(signer)}, who was not a member"
            problems.append(intruder("stranger", record_id, cause))
            continue
        if Revoke in does and signer not in office.grants:
            problems.append(
                intruder("not-founder", record_id, "it revokes a key, which only the founder may")
            )
            continue
        if (
            set_aside.issuperset(grounds)
            or (signer in revocations and not office.kept(record_id, revocations[signer]))
            or (Revoke in does and not office.held(signer, record_id))
        ):
            set_aside.add(record_id)
        for effect in record.effects:
            if type(effect) is Admit:
                admissions.setdefault(effect.key, []).append(record_id)
    members = Membership(
        founders=tuple(key for key in office.grants if office.held(key, None)),
        open=is_open,
        admissions=admissions,
        revocations={key: [record_id for record_id, _ in signed] for key, signed in revocations.items()},
        recoveries=tuple(office.recoveries),
        set_aside=frozenset(set_aside),
    )
    return members, problems


_Revocations = list[tuple[str, Revoke]]


class _FoundersOffice:
    """The right to revoke. It passes from the first key to each accepted recovery of a key that had it."""

    def __init__(self, records: Mapping[str, Record], graph: Graph, accepted: Collection[str]) -> None:
        founding, first = next(iter(records.items()))
        self.grants = {first.signer: [founding]}
        self.recoveries: list[str] = []
        self._graph = graph
        self._losses: dict[str, list[str]] = {}
        self._attempts: list[tuple[str, str, Revoke]] = []
        for record_id, record in records.items():
            for effect in record.effects if record.kind == "key" else ():
                if type(effect) is Revoke:
                    self._attempts.append((record.signer, record_id, effect))
                elif type(effect) is Recover and is_accepted(record_id, record, accepted):
                    self.recoveries.append(record_id)
                    if effect.replaces in self.grants:
                        self._losses.setdefault(effect.replaces, []).append(record_id)
                        self.grants.setdefault(record.signer, []).append(record_id)

    def held(self, key: str, record_id: str | None) -> bool:
        """Whether the key had the office when it signed the record, or has it now."""
        precedes = self._graph.precedes
        return any(
            (record_id is None or precedes(grant, record_id))
            and all(
                loss == grant or precedes(loss, grant) or (record_id and precedes(record_id, loss))
                for loss in self._losses.get(key, ())
            )
            for grant in self.grants.get(key, ())
        )

    def kept(self, record_id: str, revocations: _Revocations) -> bool:
        """Whether a record of the revoked key still counts."""
        graph = self._graph
        return all(
            record_id == effect.after or (effect.after in graph and graph.precedes(record_id, effect.after))
            if effect.after
            else graph.precedes(record_id, revocation)
            for revocation, effect in revocations
        )

    def revocations(self) -> dict[str, _Revocations]:
        """Those of founders' keys come first, since they can void what those keys revoked."""
        rightful = [attempt for attempt in self._attempts if self.held(*attempt[:2])]
        found: dict[str, _Revocations] = {}
        for signer, record_id, effect in sorted(rightful, key=lambda it: it[2].key not in self.grants):
            if effect.key in self.grants or self.kept(record_id, found.get(signer, [])):
                found.setdefault(effect.key, []).append((record_id, effect))
        return found


def _unaccepted(record_id: str, record: Record) -> Problem:
    key, path = sshsig.fingerprint(record.signer), record_path(record_id)
    return Problem(
        "unaccepted",
        path,
        f"it is signed by {key}, a key that let itself in with `key recover`",
        f"Ask its owner, outside git, whether that key is theirs. If so, run `labbook key trust {key}`; "
        f"if not, `rm {path}`.",
    )


def key_of(record: Record, effect: Effect) -> str | None:
    """The key that the effect brings in or revokes."""
    if isinstance(effect, Admit | Revoke):
        return effect.key
    return record.signer if isinstance(effect, Found | Join | Recover) else None


def member_name(members: Membership, records: Mapping[str, Record], objects: Objects, key: str) -> str:
    """The name given when the key was first let in, which no other member can change; else its fingerprint."""
    for record_id in sorted(members.admissions.get(key, ()), key=members.set_aside.__contains__):
        for effect in records[record_id].effects if record_id in records else ():
            if (
                key_of(records[record_id], effect) == key
                and effect.details
                and objects.current(effect.details)
            ):
                return objects.load(effect.details, Profile).name
    return sshsig.fingerprint(key)
