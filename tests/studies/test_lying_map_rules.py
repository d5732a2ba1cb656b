from itertools import product

import pytest

from studies.lying_map import arena
from studies.lying_map.policies import play

DOOR_NAMES = [f"{room} {side}" for room in ("Camp", "Mill", "Pond") for side in "AB"]


@pytest.fixture(scope="module")
def cases():
    return list(arena.primary_cases())


def test_the_oracle_agrees_with_trying_every_walk():
    def reaches_vault(world, room, sides):
        for side in sides:
            room = room if room == arena.VAULT else world[2 * room + side]
        return room == arena.VAULT

    walks = list(product((0, 1), repeat=4))
    for world in product(arena.ROOMS, repeat=6):
        expected = {room for room in arena.ROOMS if any(reaches_vault(world, room, walk) for walk in walks)}
        assert arena.rooms_with_exit(world) == expected


def test_the_stress_sample_is_of_distinct_two_error_cases():
    sample = list(arena.stress_cases())
    assert len({(case.world, case.map) for case in sample}) == 4096
    assert {case.errors for case in sample} == {2}


@pytest.mark.parametrize(
    ("number", "policy", "actions"),
    [
        (5621, "Repairer", "Camp A, Camp B, Mill A, Camp B, Mill B, Pond A, Mill B, Pond B"),
        (8407, "Repairer", "Camp B, Mill A, Pond A, Pond B, rope, Camp B, Mill B"),
        (30770, "Scout", "Camp A?, Camp A, Mill A?, Mill B?, rope, Camp B?, Camp B, Pond B?, Pond B"),
    ],
)
def test_each_witness_is_played_as_published(cases, number, policy, actions):
    steps = list(play(cases[number], policy, rope=True, budget=12))
    words = [
        "rope" if verb == "rope" else DOOR_NAMES[door] + "?" * (verb == "inspect")
        for (verb, door), *_ in steps
    ]
    assert (", ".join(words), steps[-1].room) == (actions, arena.VAULT)
