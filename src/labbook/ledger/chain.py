"""Checks between records, once each is known to be whole and signed. No I/O."""

from collections import Counter
from collections.abc import Collection, Mapping

from labbook.ledger.effects import Batch, Found, Redact
from labbook.ledger.graph import Graph, in_order
from labbook.ledger.members import Membership, check_members
from labbook.ledger.problems import Problem, record_path, restore
from labbook.ledger.record import Record


class Chain:
    """Records that passed every check, parents first."""

    def __init__(self, records: dict[str, Record], graph: Graph, members: Membership) -> None:
        self.records = records
        self.graph = graph
        self.members = members
        self.notebook = next(iter(records.values())).notebook

    def tombstones(self) -> dict[str, str | None]:
        """Each redacted object and its replacement. Of two redactions of one object, the later in order holds."""
        return {
            effect.object: effect.replacement
            for record_id, record in self.records.items()
            if record.kind == "redaction" and record_id not in self.members.set_aside
            for effect in record.effects
            if isinstance(effect, Redact)
        }

    def object_names(self) -> set[str]:
        return {name for record in self.records.values() for name in record.objects()}


def check_chain(found: Mapping[str, Record], unreadable: Collection[str]) -> Chain | list[Problem]:
    """`unreadable` records have been reported already, so are not also called missing."""
    # 1. All are of one notebook, and no parent is gone.
    problems = _foreign(found)
    problems = problems or _missing_parents(found, unreadable)
    if problems or unreadable:
        return problems
    # 2. One record, and only one, founds it.
    records = {record_id: found[record_id] for record_id in in_order(found)}
    if problems := _false_starts(records):
        return problems
    # 3. Links and effects name only what their signer could have seen.
    graph = Graph()
    batches: set[str] = set()
    for record_id, record in records.items():
        graph.add(record_id, record.parents)
        if record.links or record.effects:
            problems += _bad_references(record_id, record, graph, batches)
    # 4. Each signer was a member.
    members, strangers = check_members(records, graph)
    return (problems + strangers) or Chain(records, graph, members)


def _foreign(records: Mapping[str, Record]) -> list[Problem]:
    notebooks = Counter(record.notebook for record in records.values()).most_common()
    return [
        Problem("foreign", record_path(record_id), "it belongs to another notebook", "Remove the file.")
        for record_id, record in records.items()
        if len(notebooks) > 1 and record.notebook != notebooks[0][0]
    ]


def _missing_parents(records: Mapping[str, Record], unreadable: Collection[str]) -> list[Problem]:
    missing = {
        record_path(parent): record_id
        for record_id, record in records.items()
        for parent in record.parents
        if parent not in records and parent not in unreadable
    }
    return [
        Problem("missing", path, f"record {child[:12]} follows it, but it is gone", restore(path))
        for path, child in sorted(missing.items())
    ]


def _false_starts(records: Mapping[str, Record]) -> list[Problem]:
    if not records:
        return [Problem("missing", "ledger/records", "it holds no record", restore("ledger"))]
    starts = [record_id for record_id, record in records.items() if not record.parents]
    if len(starts) == 1 and any(isinstance(effect, Found) for effect in records[starts[0]].effects):
        return []
    cause = "it has no parent, and only the one record that founds a notebook may have none"
    repair = "See in `git log` which came first, and remove the other with all that follows it."
    return [Problem("second-start", record_path(record_id), cause, repair) for record_id in starts]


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
    repair = "labbook never writes such a record: remove the file, and ask its signer how it was made."
    return [Problem("bad-link", record_path(record_id), cause, repair) for cause in causes]
