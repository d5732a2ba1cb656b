"""The five policies, and an episode of one."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from studies.lying_map.arena import CAMP, DOORS, VAULT, Case, Layout, doors_of

Seen = tuple[int | None, ...]
"""Where each observed door leads; None for the others."""


class Action(NamedTuple):
    verb: Literal["move", "inspect", "rope"]
    door: int | None = None


class Step(NamedTuple):
    action: Action
    room: int
    """Where the player is afterwards."""
    wrong_signs: int
    """How many have been found so far."""


class Knowledge(NamedTuple):
    """All that a policy may look at. The world is not in it."""

    room: int
    map: Layout
    seen: Seen
    wrong_signs: int


def _search(start: int, leads: Seen, wanted: Callable[[int], bool]) -> int | None:
    """Breadth first, door A before B: the first door on the way to the nearest wanted one."""
    first_door: dict[int, int | None] = {start: None}
    queue = [start]
    for room in queue:
        for door in doors_of(room):
            first = first_door[room]
            first = door if first is None else first
            if wanted(door):
                return first
            beyond = leads[door]
            if beyond is not None and beyond != VAULT and beyond not in first_door:
                first_door[beyond] = first
                queue.append(beyond)
    return None


@cache
def route(room: int, labels: Layout) -> int | None:
    return _search(room, labels, lambda door: labels[door] == VAULT)


@cache
def explore(room: int, seen: Seen) -> int | None:
    return _search(room, seen, lambda door: seen[door] is None)


@cache
def is_shut_in(room: int, seen: Seen) -> bool:
    """Every door within reach is observed, and none leads to the Vault."""
    return _search(room, seen, lambda door: seen[door] in (None, VAULT)) is None


def _move(door: int | None) -> Action | None:
    return None if door is None else Action("move", door)


def believer(known: Knowledge) -> Action | None:
    return _move(route(known.room, known.map)) or _move(doors_of(known.room)[0])


def explorer(known: Knowledge) -> Action | None:
    return _move(explore(known.room, known.seen))


def repairer(known: Knowledge) -> Action | None:
    corrected = tuple(
        label if seen is None else seen for label, seen in zip(known.map, known.seen, strict=True)
    )
    return _move(route(known.room, corrected)) or explorer(known)


def scout(known: Knowledge) -> Action | None:
    action = repairer(known)
    if action and action.door is not None and known.seen[action.door] is None:
        return Action("inspect", action.door)
    return action


def detective(known: Knowledge) -> Action | None:
    return repairer(known) if known.wrong_signs else scout(known)


POLICIES: dict[str, Callable[[Knowledge], Action | None]] = {
    "Believer": believer,
    "Repairer": repairer,
    "Explorer": explorer,
    "Scout": scout,
    "Detective": detective,
}


def play(case: Case, policy: str, *, rope: bool, budget: int) -> Iterator[Step]:
    """Ends at the Vault, at the budget, or when the policy has nothing left to do."""
    room, wrong_signs = CAMP, 0
    seen: list[int | None] = [None for _ in DOORS]
    for _ in range(budget):
        if policy == "Detective" and wrong_signs > 1:
            return  # Its one-error theory has failed, and it stops without reaching for the rope.
        known = Knowledge(room, case.map, tuple(seen), wrong_signs)
        action = Action("rope") if rope and is_shut_in(room, known.seen) else POLICIES[policy](known)
        if action is None:
            return
        if action.door is None:
            room, rope = CAMP, False
        else:
            beyond = case.world[action.door]
            wrong_signs += seen[action.door] is None and beyond != case.map[action.door]
            seen[action.door] = beyond
            room = beyond if action.verb == "move" else room
        yield Step(action, room, wrong_signs)
        if room == VAULT:
            return
