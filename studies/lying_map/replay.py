"""Runs the whole Lying Map study into a new notebook."""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import labbook
from studies.lying_map.policies import POLICIES

HERE = Path(__file__).parent
PLANNED = (
    "map_scoreboard",
    "map_rope",
    "map_scout",
    "map_traps",
    "map_detective",
    "map_stress",
    "map_controls",
)
POST_HOC = ("map_budget", "map_agreement")
CODE = ("arena.py", "policies.py", "worker.py")


def replay(book: labbook.Notebook) -> None:
    plan = book.new_entry("Lying Map: the plan", kind="plan", body=_prose("plan"))
    _record_findings(book, PLANNED)
    runs = _run_suite(book, "primary", POLICIES, "--exhaustive", "--relies-on", plan.name)
    runs += _run_suite(book, "stress", POLICIES, "--relies-on", plan.name)
    result = book.new_entry(
        "Lying Map: Repairer leads at eight actions", body=_prose("primary"), relies_on=runs
    )

    decision = book.new_entry(
        "Lying Map: try larger budgets", kind="decision", body=_prose("supplement"), supplements=plan.name
    )
    runs = _run_suite(book, "supplement", ("Repairer", "Scout"), "--exhaustive", "--relies-on", decision.name)
    _record_findings(book, POST_HOC)
    book.new_entry(
        "Lying Map: the ranking depends on the budget",
        body=_prose("conclusion"),
        supplements=result.name,
        relies_on=runs,
    )
    shutil.copytree(HERE / "arcade", book.root / "pages" / "arcade", dirs_exist_ok=True)


def _prose(name: str) -> str:
    return (HERE / "entries" / f"{name}.md").read_text(encoding="utf-8")


def _record_findings(book: labbook.Notebook, names: Iterable[str]) -> None:
    for name in names:
        for path in (f"findings/{name}.md", f"queries/{name}.sql"):
            shutil.copyfile(HERE / path, book.root / path)
        book.record_finding(name)


def _run_suite(book: labbook.Notebook, suite: str, policies: Iterable[str], *options: str) -> list[str]:
    """One `labbook run` a policy, with and without the rope, all at once. Gives the entries' names."""
    repository = HERE.parents[1]
    labbook_run = [sys.executable, "-m", "labbook", "-C", str(book.root), "run", "--json", *options]
    labbook_run += [
        "--table",
        f"map_{suite}",
        "--key",
        "case_id,policy,rope",
        "--outcome",
        "won",
        "--unit",
        "case_id",
    ]
    labbook_run += [f"--input={(HERE / name).relative_to(repository)}" for name in CODE]

    def run(policy: str, rope: bool) -> str:
        output = f"{folder}/{suite}-{policy.lower()}{'-rope' * rope}.csv"
        title = f"Lying Map, {suite}: {policy}{' with rope' * rope}"
        worker = [sys.executable, "-m", "studies.lying_map.worker", suite, policy, output, *["--rope"] * rope]
        command = [*labbook_run, "--output", output, "-m", title, "--", *worker]
        return str(json.loads(subprocess.check_output(command, cwd=repository))["name"])

    players = list(product(policies, (False, True)))
    with TemporaryDirectory() as folder, ThreadPoolExecutor(len(players)) as pool:
        return list(pool.map(run, *zip(*players, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    replay(labbook.init(parser.parse_args().folder, title="The Lying Map"))
