"""Plays one policy through one suite and writes an episode a row."""

import argparse
import csv
from pathlib import Path
from typing import NamedTuple

from studies.lying_map import arena
from studies.lying_map.policies import POLICIES, play

SUITES = {
    "primary": (arena.primary_cases, 8),
    "stress": (arena.stress_cases, 8),
    "supplement": (arena.supplement_cases, 12),
}


class Episode(NamedTuple):
    case_id: str
    errors: int
    solvable: bool
    policy: str
    rope: bool
    won: bool
    won_on: int | None
    """The action that entered the Vault. The rules do not fix the length of a lost episode, so none is given."""
    used_rope: bool
    entered_no_exit: bool
    trapped_by_first_wrong_sign: bool


def episode(case: arena.Case, policy: str, *, rope: bool, budget: int) -> Episode:
    steps = list(play(case, policy, rope=rope, budget=budget))
    won = steps[-1].room == arena.VAULT
    exits = arena.rooms_with_exit(case.world)
    traps = [step.action.verb == "move" and step.room not in exits for step in steps]
    return Episode(
        case_id=f"{case.number:06}",
        errors=case.errors,
        solvable=case.solvable,
        policy=policy,
        rope=rope,
        won=won,
        won_on=len(steps) if won else None,
        used_rope=any(step.action.verb == "rope" for step in steps),
        entered_no_exit=any(traps),
        trapped_by_first_wrong_sign=next(
            (t for t, s in zip(traps, steps, strict=True) if s.wrong_signs), False
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("policy", choices=POLICIES)
    parser.add_argument("output", type=Path)
    parser.add_argument("--rope", action="store_true")
    given = parser.parse_args()
    cases, budget = SUITES[given.suite]
    episodes = [episode(case, given.policy, rope=given.rope, budget=budget) for case in cases()]
    with given.output.open("w", newline="") as file:
        csv.writer(file).writerows([Episode._fields, *episodes])
    print(
        f"{given.policy} played {len(episodes):,} cases of the {given.suite} suite with {budget} actions each."
    )


if __name__ == "__main__":
    main()
