"""Times the commands that read findings, on a long notebook.

python benchmarks/findings.py FOLDER [--entries 10000] [--findings 50] [--corrections 200]

The notebook is made in FOLDER unless it is there. Each command runs once to warm the cache, and then its least
CPU time over three runs is reported, as a whole process.
"""

import argparse
import os
import random
import subprocess
import sys
from pathlib import Path

import labbook

TABLES = 5
MODELS = 14
TRIALS = 100


def fill(book: labbook.Notebook, entries: int, findings: int, corrections: int) -> None:
    chance = random.Random(0)
    for table in range(TABLES):
        rows = [
            {"model": f"m{model}", "trial": trial, "passed": chance.random() < 0.6}
            for model in range(MODELS)
            for trial in range(TRIALS)
        ]
        book.record(rows, f"runs_{table}", key=["model", "trial"], outcome="passed", title="Sweep")
    for number in range(findings):
        sql = f"SELECT model, rate(passed) AS rate FROM runs_{number % TABLES} WHERE trial <> {number} GROUP BY ALL"
        book.record_finding(f"f{number}", sql=sql, claim="exceeds(rate, 0.3)")
    book.release("start")
    for number in range(corrections):
        step = number // TABLES
        book.invalidate(f"runs_{number % TABLES}", f"model = 'm{step % MODELS}' AND trial = {step // MODELS}")
        for _ in range((entries - TABLES - findings) // corrections - 1):
            book.new_entry("A note")


def cpu_seconds(folder: Path, arguments: list[str]) -> float:
    command = [sys.executable, "-m", "labbook", "-C", str(folder), *arguments]
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--entries", type=int, default=10_000)
    parser.add_argument("--findings", type=int, default=50)
    parser.add_argument("--corrections", type=int, default=200)
    given = parser.parse_args()
    if not given.folder.exists():
        fill(labbook.init(given.folder), given.entries, given.findings, given.corrections)
    start = labbook.open(given.folder).releases()[0].entry
    for arguments in (
        ["entry", "list", "-n", "1"],
        ["findings"],
        ["finding", "show", "f0"],
        ["finding", "history", "f0"],
        ["diff", start],
        ["release", "start", "--show"],
        ["sql", "SELECT model, rate(passed) FROM runs_0 GROUP BY ALL"],
        ["invalidate", "--table", "runs_0", "--where", "trial = 99", "--dry-run"],
    ):
        _, *warm = (cpu_seconds(given.folder, arguments) for _ in range(4))
        print(f"{min(warm):6.2f} s  labbook {' '.join(arguments)[:70]}")


if __name__ == "__main__":
    main()
