"""Who overturned whom, and what stands at the end of it."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from labbook.ledger.record import RULINGS
from labbook.site.edition import Edition, Ref
from labbook.state import Entry

_MOST_NODES = 7
_MOST_STANDING = 5


class Node(Struct, frozen=True):
    ref: Ref
    here: bool
    says: str


class Arc(Struct, frozen=True):
    """Between nodes, by position."""

    target: int
    source: int
    type: str


class Chain(Struct, frozen=True):
    nodes: tuple[Node, ...]
    arcs: tuple[Arc, ...]
    whole: bool


def standing_ends(edition: Edition) -> dict[str, tuple[str, ...]]:
    """For each withdrawn entry, the entries at which its chain of withdrawals ends."""
    ends: dict[str, tuple[str, ...]] = {}
    for entry_id in reversed(edition.state.records):
        if (entry := edition.entries.get(entry_id)) and entry.withdrawn_by:
            found = dict.fromkeys(end for by in entry.withdrawn_by for end in ends.get(by, (by,)))
            ends[entry_id] = tuple(found)[:_MOST_STANDING]
    return ends


def chain_of(edition: Edition, entry: Entry) -> Chain | None:
    """The entries nearest to this one along withdrawals and reinstatements."""
    found, waiting = {entry.id: entry}, deque([entry])
    while waiting and len(found) <= _MOST_NODES:
        for other in islice(_neighbours(waiting.popleft()), _MOST_NODES + 1):
            if other not in found:
                found[other] = edition.entry(other)
                waiting.append(found[other])
    if len(found) == 1:
        return None
    shown = sorted(list(found)[:_MOST_NODES], key=edition.state.graph.position)
    arcs = tuple(
        Arc(shown.index(link.target), position, link.type)
        for position, entry_id in enumerate(shown)
        for link in found[entry_id].links
        if link.type in RULINGS and link.target in shown
    )
    nodes = tuple(
        Node(
            edition.ref(entry_id),
            entry_id == entry.id,
            ", ".join(f"{arc.type} {arc.target + 1}" for arc in arcs if arc.source == position),
        )
        for position, entry_id in enumerate(shown)
    )
    return Chain(nodes, arcs, len(found) <= _MOST_NODES)


def _neighbours(entry: Entry) -> Iterator[str]:
    yield from (link.source for link in entry.backlinks if link.type in RULINGS)
    yield from (link.target for link in entry.links if link.type in RULINGS)
