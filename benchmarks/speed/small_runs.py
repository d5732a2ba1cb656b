"""Many small runs from Python. Each go is a process that adds its share of them to a growing store."""

from functools import cache

from benchmarks.speed.bench import Bench
from benchmarks.speed.drivers.jobs import ROWS_A_RUN
from benchmarks.speed.fixtures import small_batches
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import Attempt, Sample, expect

_STEADY = 1 / 1.1  # "No slower" has to allow for noise.
_UNTIMED = 2


def run(bench: Bench) -> str:
    share, batches = max(1, bench.sizes.runs // bench.repeats) + _UNTIMED, bench.sizes.batches
    long = bench.folder("long", small_batches(bench))

    def attempt(tool: str, job: str, *store: str, late: bool = False) -> Attempt:
        name = "-".join([tool, job, *store])
        new_store = cache(lambda _: (bench.notebook if tool == "labbook" else bench.folder)(name))
        earlier = batches if late and job == "runs" else 0

        def once(number: int) -> Sample:
            # A store that has had all its runs gives way to an empty one. The long notebook grows on.
            filled, turn = divmod(number, bench.repeats)
            folder, first = (long, earlier + number * share) if late else (new_store(filled), turn * share)
            sample = bench.driver(tool, folder, job, *store, first, first + _UNTIMED, first + share)
            seconds, stored = sample.answer
            expect(tool, stored, (first + share) * (1 if job == "notes" else ROWS_A_RUN))
            return sample.timed_inside(seconds)

        return once

    races = []
    for job, work, speed_up in (("runs", f"One run of {ROWS_A_RUN} rows", 2), ("notes", "One note", 5)):
        attempts = {
            "labbook": attempt("labbook", job),
            "labbook late": attempt("labbook", job, late=True),
            "Trackio": attempt("trackio", job),
            "MLflow on SQLite": attempt("mlflow", job, "SQLite"),
            "MLflow on files": attempt("mlflow", job, "files"),
        }
        if job == "runs":
            attempts["labbook with a launch and receipt"] = attempt("labbook", "launched_runs")
        samples = bench.race(attempts, goes=bench.few_goes * bench.repeats, warm_up=False)
        late = {"labbook": samples.pop("labbook late"), "a new notebook": samples["labbook"]}
        goals = [Goal(("Trackio", "MLflow on SQLite"), speed_up), Goal(("MLflow on files",), speed_up)]
        races += [
            Race(f"{work}, in process, over {bench.sizes.runs}", samples, goals),
            Race(f"The same after {batches:,} runs", late, [Goal(("a new",), _STEADY)]),
        ]
    return races_table(races)
