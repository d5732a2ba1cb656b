"""Whose records count."""

from collections.abc import Mapping

from msgspec import Struct

from labbook.ledger import sshsig
from labbook.ledger.effects import Admit, Found, Join, Recover, Revoke
from labbook.ledger.graph import Graph
from labbook.ledger.objects import Objects
from labbook.ledger.problems import Problem, record_path
from labbook.ledger.record import Record


class Profile(Struct, frozen=True):
    """The details of an effect that brings a key in. The name is its signer's word."""

    name: str


class Membership(Struct, frozen=True):
    founder: str
    open: bool
    admissions: dict[str, list[str]]
    """For each key, the records that let it in."""
    revocations: dict[str, list[str]]
    set_aside: frozenset[str]
    """Records of revoked keys that the revocation had not seen. They stay in the ledger and do nothing."""


def check_members(records: Mapping[str, Record], graph: Graph) -> tuple[Membership, list[Problem]]:
    """`records` are in order, and the first founds the notebook."""
    first = next(iter(records.values()))
    is_open = any(isinstance(effect, Found) and effect.open for effect in first.effects)
    revocations: dict[str, list[str]] = {}
    for record_id, record in records.items():
        for effect in record.effects:
            if type(effect) is Revoke and record.signer == first.signer:
                revocations.setdefault(effect.key, []).append(record_id)
    admissions = {first.signer: [next(iter(records))]}
    set_aside: set[str] = set()
    problems = []
    for record_id, record in records.items():
        if not record.parents:
            continue
        if is_open and any(type(effect) is Join for effect in record.effects):
            admissions.setdefault(record.signer, []).append(record_id)
        grounds = [
            a for a in admissions.get(record.signer, ()) if a == record_id or graph.precedes(a, record_id)
        ]
        if not grounds:
            problems.append(_stranger(record_id, record))
            continue
        if set_aside.issuperset(grounds) or not all(
            graph.precedes(record_id, revocation) for revocation in revocations.get(record.signer, ())
        ):
            set_aside.add(record_id)
        for effect in record.effects:
            if type(effect) is Admit:
                admissions.setdefault(effect.key, []).append(record_id)
    return Membership(first.signer, is_open, admissions, revocations, frozenset(set_aside)), problems


def _stranger(record_id: str, record: Record) -> Problem:
    cause = f"it is signed by {sshsig.fingerprint(record.signer)}, who was not a member"
    return Problem("stranger", record_path(record_id), cause, "Remove the file.")


def member_name(members: Membership, records: Mapping[str, Record], objects: Objects, key: str) -> str:
    """The name given when the key was last let in, or else its fingerprint."""
    for record_id in reversed(members.admissions.get(key, ())):
        for effect in records[record_id].effects if record_id in records else ():
            about = effect.key if isinstance(effect, Admit) else records[record_id].signer
            brings_in = isinstance(effect, Found | Admit | Join | Recover)
            if brings_in and about == key and effect.details and objects.current(effect.details):
                return objects.load(effect.details, Profile).name
    return sshsig.fingerprint(key)
