"""The tutorial notebook. Its rows are invented, and its run of 2026-10-26 has a flaw to overturn."""

import random
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook

_INVENTED = "The rows are invented, for the tutorial."
_PASS_CHANCE = {"short": 0.60, "detailed": 0.66}

_PLAN = f"""\
Give one model the same tasks under a short prompt and a detailed one, and compare them task by task.
We will switch to the detailed prompt if the interval of its gain lies above zero.

{_INVENTED}"""
_SECOND_RUN = """\
Sixty more tasks. The detailed prompt passed every one, and remarkably fast.

```sh
labbook sql "SELECT sweep, prompt, rate(passed), median(seconds) FROM trials GROUP BY ALL ORDER BY ALL"
```"""


def fill(book: "Notebook") -> None:
    plan = book.new_entry("Compare two prompts", kind="plan", body=_PLAN, date="2026-10-23")
    book.record_finding(
        "gain",
        title="Does the detailed prompt beat the short one?",
        sql="SELECT difference(passed, prompt, 'detailed', 'short') AS gain\nFROM trials",
        claim="exceeds(gain, 0)",
        prose='On the same tasks, the detailed prompt changes the pass rate by {{ finding("gain").gain }}.',
        limits=_INVENTED,
        message="Define the gain",
        date="2026-10-24",
    )
    book.record_finding(
        "pass_rate",
        title="Pass rate by prompt",
        sql="SELECT prompt, rate(passed) AS rate\nFROM trials\nGROUP BY prompt",
        prose=(
            'The detailed prompt passes {{ finding("pass_rate", prompt="detailed").rate }} of tasks, '
            'and the short one {{ finding("pass_rate", prompt="short").rate }}.'
        ),
        limits=_INVENTED,
        message="Define the pass rate",
        date="2026-10-24",
    )
    book.record(
        _sweep(1),
        "trials",
        key="prompt,task",
        outcome="passed",
        unit="task",
        title="First sweep",
        body="Sixty tasks under each prompt.",
        relies_on=plan.name,
        date="2026-10-25",
    )
    flawed = book.record(
        _sweep(2, cached="detailed"), "trials", title="Second sweep", body=_SECOND_RUN, date="2026-10-26"
    )
    book.new_entry(
        "Switch to the detailed prompt",
        kind="decision",
        body='Its gain is {{ finding("gain").gain }}, which meets the bar that the plan set.',
        relies_on=flawed.name,
        date="2026-10-27",
    )


def _sweep(sweep: int, cached: str | None = None) -> list[dict[str, object]]:
    """The `cached` prompt is answered from a cache of solved tasks: at once, and always right."""
    draw = random.Random(sweep).random
    rows: list[dict[str, object]] = []
    for task in range(60 * sweep - 59, 60 * sweep + 1):
        difficulty = draw()
        for prompt, chance in _PASS_CHANCE.items():
            passed, seconds = difficulty + (draw() - 0.5) * 0.6 < chance, 4 + 20 * draw()
            if prompt == cached:
                passed, seconds = True, 0.01
            rows.append(
                {
                    "sweep": sweep,
                    "prompt": prompt,
                    "task": task,
                    "passed": passed,
                    "seconds": round(seconds, 2),
                }
            )
    return rows
