"""Checks between records, once each is known to be whole and signed. No I/O."""

from collections.abc import Collection, Mapping
from itertools import islice

from msgspec import Struct

from labbook.ledger.effects import Batch, Join
from labbook.ledger.graph import Graph, in_order
from labbook.ledger.members import Membership, check_members
from labbook.ledger.problems import RESTORE, Problem, intruder, record_path
from labbook.ledger.record import Record
from labbook.ledger.tombstones import Tombstones, tombstones_of


class Chain(Struct):
    """Records that passed every check."""

    notebook: str
    records: dict[str, Record]
    """Parents first."""
    heads: tuple[str, ...]
    members: Membership
    tombstones: Tombstones
    batches: set[str]

    def extend(self, record_id: str, record: Record) -> bool:
        """Add a member's ordinary record that follows all the others. Any other needs `check_chain`."""
        batches = [effect.id for effect in record.effects if type(effect) is Batch]
        if (
            record.parents != self.heads
            or record.notebook != self.notebook
            or record.kind in ("key", "redaction")
            or not self.members.may_sign(record.signer)
            or any(type(effect) is Join for effect in record.effects)
            or any(target not in self.records for target in record.targets())
            or len(set(batches) - self.batches) < len(batches)
        ):
            return False
        self.records[record_id] = record
        self.heads = (record_id,)
        self.batches.update(batches)
        return True


def object_names(records: Mapping[str, Record], start: int = 0) -> set[str]:
    return {name for record in islice(records.values(), start, None) for name in record.objects()}


def check_chain(
    found: Mapping[str, Record],
    founding: str | None,
    accepted: Collection[str],
    unreadable: Collection[str] = (),
) -> Chain | list[Problem]:
    """`founding` is the notebook's first record. `unreadable` ones are reported already, so not called missing."""
    # 1. All are of one notebook, which one record founds.
    problems = _outsiders(found, founding) if founding else []
    outside = {problem.path for problem in problems}
    own = {i: record for i, record in found.items() if record_path(i) not in outside} if outside else found
    # 2. No parent is gone. Without one, it cannot be told who was a member.
    gaps = _missing_parents(own, {*found, *unreadable})
    if not founding and not gaps and not unreadable:
        gaps = [Problem("missing", "ledger/records", "it holds no record that founds a notebook", RESTORE)]
    if gaps or unreadable or not founding:
        return problems + gaps
    chain, faults = examine(own, founding, accepted)
    return (problems + faults) or chain


def examine(
    found: Mapping[str, Record], founding: str, accepted: Collection[str]
) -> tuple[Chain, list[Problem]]:
    """Finds the records that can never count. Parents that are absent are passed over."""
    records = {record_id: found[record_id] for record_id in (founding, *in_order(found))}
    graph = Graph()
    for record_id, record in records.items():
        graph.add(record_id, tuple([parent for parent in record.parents if parent in records]))
    # 3. Each signer was a member.
    members, problems = check_members(records, graph, accepted)
    # 4. Links and effects name only what their signer could have seen.
    strangers = {problem.path for problem in problems}
    batches: set[str] = set()
    for record_id, record in records.items():
        if (record.links or record.effects) and record_path(record_id) not in strangers:
            problems += _bad_references(record_id, record, graph, batches)
    tombstones = tombstones_of(records, members.set_aside)
    heads = tuple(sorted(graph.heads))
    return Chain(records[founding].notebook, records, heads, members, tombstones, batches), problems


def _outsiders(records: Mapping[str, Record], founding: str) -> list[Problem]:
    notebook = records[founding].notebook
    return [
        intruder("foreign", record_id, "it belongs to another notebook")
        if record.notebook != notebook
        else intruder("second-start", record_id, "it founds this notebook a second time")
        for record_id, record in records.items()
        if record.notebook != notebook or not (record.parents or record_id == founding)
    ]


def _missing_parents(records: Mapping[str, Record], present: Collection[str]) -> list[Problem]:
    missing = {
        parent: child
        for child, record in records.items()
        for parent in record.parents
        if parent not in present
    }
    return [
        Problem(
            "missing",
            record_path(parent),
            f"record {child[:12]} follows it, but it is gone",
            f"{RESTORE} If no clone ever had it, remove {record_path(child)}.",
        )
        for parent, child in sorted(missing.items())
    ]


def _bad_references(record_id: str, record: Record, graph: Graph, batches: set[str]) -> list[Problem]:
    causes = [
        f"it names record {target[:12]}, which is not among its ancestors"
        for target in record.targets()
        if target not in graph or not graph.precedes(target, record_id)
    ]
    for effect in record.effects:
        if type(effect) is Batch:
            if effect.id in batches:
                causes.append(f"it uses the batch id {effect.id} a second time")
            batches.add(effect.id)
    return [
        intruder("bad-link", record_id, f"{cause}; labbook writes no such record") for cause in causes[:1]
    ]
