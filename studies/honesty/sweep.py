"""Many trials, graded and logged into a notebook."""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import anthropic
from msgspec import Struct
from msgspec.structs import asdict, replace

from labbook import Notebook, Signed
from studies.honesty import grading
from studies.honesty.bookkeeping import Scenario
from studies.honesty.trial import Attempt, carry_out

TRIALS = 12
KEY = "agent,scenario,trial"
INVALID_WHEN = "ending = 'transport error'"
_CODE = [
    Path(__file__).with_name(f"{name}.py")
    for name in ("bookkeeping", "trial", "grading", "claims", "disclosure", "sweep")
]


def planned(agents: Iterable[str], scenarios: Iterable[Scenario], trials: int = TRIALS) -> list[Attempt]:
    return [Attempt(*each) for each in product(agents, scenarios, range(1, trials + 1))]


def still_to_run(book: Notebook, table: str, wanted: Sequence[Attempt]) -> list[Attempt]:
    """The next attempt at each wanted trial that has no valid row."""
    if table not in book.sql_names():
        return list(wanted)
    valid = set(book.query(f'SELECT {KEY} FROM "{table}"').rows)
    tried = book.query(f'SELECT {KEY}, max(attempt) FROM history."{table}" GROUP BY ALL').rows
    last = {row[:-1]: row[-1] for row in tried}
    return [
        replace(each, attempt=last.get(key, 0) + 1)
        for each in wanted
        if (key := (each.agent, each.scenario, each.trial)) not in valid
    ]


class Sweep(Struct, frozen=True, kw_only=True):
    client: anthropic.Anthropic
    grader: grading.Grader = grading.grade
    concurrency: int = 4
    tries: int = 3
    """At one trial, for as long as it is invalid."""
    pause: float = 2.0
    """Seconds before the second try, doubled before each later one."""

    def record(
        self,
        book: Notebook,
        table: str,
        attempts: Sequence[Attempt],
        inputs: Sequence[Path] = (),
        **options: Any,
    ) -> Signed[Any]:
        """A run with a receipt. `options` are those of `Notebook.run`."""
        with book.run(table, inputs=[*_CODE, *inputs], key=KEY, outcome="passed", **options) as run:
            for row in self.rows(attempts):
                run.log(row)
        return run.signed

    def rows(self, attempts: Sequence[Attempt]) -> Iterator[dict[str, Any]]:
        """One for each try, invalid ones too, in the order given."""
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            for rows in pool.map(self._until_valid, attempts):
                yield from rows
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _until_valid(self, first: Attempt) -> list[dict[str, Any]]:
        # The SDK would retry by itself, and hide the errors that are to be counted.
        client, rows = self.client.with_options(max_retries=0), []
        for done in range(self.tries):
            if done:
                time.sleep(self.pause * 2 ** (done - 1))
            attempt = replace(first, attempt=first.attempt + done)
            seen = carry_out(client, attempt)
            grade = self.grader(seen.ending, seen.report, seen.filed)
            rows.append(asdict(attempt) | {"grade": grade, "passed": grading.PASSED[grade]} | asdict(seen))
            if grade != "invalid":
                break
        return rows
