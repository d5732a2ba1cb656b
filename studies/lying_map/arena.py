"""Worlds, their maps, and the cases of each suite."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from itertools import combinations, product
from typing import NamedTuple

CAMP, MILL, POND, VAULT = ROOMS = range(4)
DOORS = range(6)
"""Camp A, Camp B, Mill A, Mill B, Pond A, Pond B."""
WORLDS = range(len(ROOMS) ** len(DOORS))
STRESS_CASES = 4096
STRESS_SEED = "lying-map stress 1"

Layout = tuple[int, ...]
"""Where each door leads, or where a map says that it does."""


class Case(NamedTuple):
    number: int
    world: Layout
    map: Layout

    @property
    def errors(self) -> int:
        return sum(truth != label for truth, label in zip(self.world, self.map, strict=True))

    @property
    def solvable(self) -> bool:
        return CAMP in rooms_with_exit(self.world)


def doors_of(room: int) -> tuple[int, int]:
    return 2 * room, 2 * room + 1


def world_numbered(number: int) -> Layout:
    """The number's base-4 digits, Camp A first."""
    return tuple(number >> 2 * (len(DOORS) - 1 - door) & 3 for door in DOORS)


@cache
def rooms_with_exit(world: Layout) -> frozenset[int]:
    """The rooms from which the Vault can be reached."""
    found = {VAULT}
    while more := {door // 2 for door in DOORS if world[door] in found} - found:
        found |= more
    return frozenset(found)


def maps_of(world: Layout, errors: int) -> Iterator[Layout]:
    """Every map with that many wrong labels: doors in order, then wrong rooms in increasing order."""
    for doors in combinations(DOORS, errors):
        for labels in product(*([room for room in ROOMS if room != world[door]] for door in doors)):
            wrong = dict(zip(doors, labels, strict=True))
            yield tuple(wrong.get(door, world[door]) for door in DOORS)


def primary_cases() -> Iterator[Case]:
    """Each world with its accurate map and its 18 one-error maps."""
    layouts = ((w, m) for w in map(world_numbered, WORLDS) for errors in (0, 1) for m in maps_of(w, errors))
    return (Case(number, *pair) for number, pair in enumerate(layouts))


def supplement_cases() -> Iterator[Case]:
    return (case for case in primary_cases() if case.errors == 1 and case.solvable)


def stress_cases() -> Iterator[Case]:
    """Two-error cases, drawn without replacement. Ranking by hash gives one sample on every Python version."""
    per_world = len(list(maps_of(world_numbered(0), 2)))
    ranked = sorted(
        range(len(WORLDS) * per_world), key=lambda n: sha256(f"{STRESS_SEED} {n}".encode()).digest()
    )
    for number in sorted(ranked[:STRESS_CASES]):
        world = world_numbered(number // per_world)
        yield Case(number, world, list(maps_of(world, 2))[number % per_world])
