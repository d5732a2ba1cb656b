"""Ancestry: the only order that decides anything."""

import heapq
from collections.abc import Iterable, Mapping
from itertools import compress, count, pairwise, repeat
from operator import ne

from labbook.ledger.record import Record


class Graph:
    """Records are laid on chains, one for each line of concurrent work, so a question costs one look-up."""

    def __init__(self) -> None:
        self.heads: set[str] = set()
        self._tips: list[str] = []
        # A record's chain, its place in the order of adding, and the last place it reaches on other chains.
        self._places: dict[str, tuple[int, int, Mapping[int, int]]] = {}

    def __contains__(self, record_id: str) -> bool:
        return record_id in self._places

    @property
    def is_one_line(self) -> bool:
        """Whether each record follows all that were added before it."""
        return len(self._tips) <= 1

    def add(self, record_id: str, parents: tuple[str, ...]) -> None:
        """Parents must be added first."""
        places, tips = self._places, self._tips
        if len(parents) == 1 and tips[places[parents[0]][0]] == parents[0]:
            chain, _, reach = places[parents[0]]
        else:
            reach = self._reach(parents)
            chain = next((c for c, place in reach.items() if places[tips[c]][1] == place), len(tips))
            if chain == len(tips):
                tips.append(record_id)
        tips[chain] = record_id
        places[record_id] = (chain, len(places), reach)
        self.heads.difference_update(parents)
        self.heads.add(record_id)

    def add_all(self, records: Mapping[str, Record]) -> None:
        """In order. Most records follow the one before and no other, and are laid down a stretch at a time."""
        ids, parents = list(records), [record.parents for record in records.values()]
        breaks = compress(count(), map(ne, parents, [None, *zip(ids)]))
        for first, end in pairwise([*breaks, len(ids)]):
            self.add(ids[first], parents[first])
            chain, place, reach = self._places[ids[first]]
            places = zip(repeat(chain), count(place + 1), repeat(reach))
            self._places.update(zip(ids[first + 1 : end], places, strict=False))
            self._tips[chain] = ids[end - 1]
            self.heads.remove(ids[first])
            self.heads.add(ids[end - 1])

    def precedes(self, earlier: str, later: str) -> bool:
        """Whether `earlier` is an ancestor of `later`. No record is its own."""
        chain, place, _ = self._places[earlier]
        later_chain, later_place, reach = self._places[later]
        return place < later_place if chain == later_chain else place <= reach.get(chain, -1)

    def latest(self, record_ids: Iterable[str]) -> list[str]:
        """Those that none of the others follows, in order. More than one means that branches met."""
        last: dict[int, str] = {}
        for record_id in sorted(record_ids, key=self.position):
            last[self._places[record_id][0]] = record_id
        tips = sorted(last.values(), key=self.position)
        return [tip for tip in tips if not any(self.precedes(tip, other) for other in tips)]

    def position(self, record_id: str) -> int:
        return self._places[record_id][1]

    def _reach(self, parents: tuple[str, ...]) -> dict[int, int]:
        reach: dict[int, int] = {}
        for parent in parents:
            chain, place, further = self._places[parent]
            for other, reached in (*further.items(), (chain, place)):
                reach[other] = max(reach.get(other, -1), reached)
        return reach


def in_order(records: Mapping[str, Record]) -> list[str]:
    """Parents first, then by clock: the same for every clone. Parents that are absent are passed over."""
    children: dict[str, list[str]] = {}
    waiting: dict[str, int] = {}
    ready = []
    for record_id, record in records.items():
        parents = [parent for parent in record.parents if parent in records]
        waiting[record_id] = len(parents)
        for parent in parents:
            children.setdefault(parent, []).append(record_id)
        if not parents:
            ready.append((record.recorded_at, record_id))
    heapq.heapify(ready)
    order = []
    while ready:
        _, record_id = heapq.heappop(ready)
        order.append(record_id)
        for child in children.get(record_id, ()):
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, (records[child].recorded_at, child))
    return order
