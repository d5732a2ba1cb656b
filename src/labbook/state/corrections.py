"""Which records are corrections, and so sign the before and after of each finding that they move."""

from collections.abc import Iterable

from labbook.ledger.effects import Batch, Effect, RowChange, Rules, Version
from labbook.ledger.record import RULINGS, Record
from labbook.state.fold import State


def corrects(state: State, record: Record) -> bool:
    """`state` holds the record's parents. New rows, and a first version or first rules, correct nothing."""

    def follows_any(others: Iterable[str]) -> bool:
        precedes = state.graph.precedes
        return any(
            other == parent or precedes(other, parent) for other in others for parent in record.parents
        )

    def changes_the_past(effect: Effect) -> bool:
        match effect:
            case Rules(table=table):
                return follows_any(other for other, batch in state.effects(Batch) if batch.table == table)
            case Version(finding=name):
                return follows_any(state.versions(name))
        return isinstance(effect, RowChange) or (isinstance(effect, Batch) and bool(effect.updates))

    rules_on_another = any(link.type in RULINGS for link in record.links)
    return rules_on_another or any(map(changes_the_past, record.effects))
