"""The rows that every framework's log becomes: one for each model, task, item and epoch.

A trial with several scores is still one row. `score` holds one of them and `scores` holds all, so that no
plain query can pool them.
"""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct, structs

from labbook.errors import RefusedError
from labbook.readers.files import listed
from labbook.readers.job import Job, Piece
from labbook.readers.reading import Headline, SuggestedRules
from labbook.readers.records import Record, Spool, spooling

RULES = SuggestedRules(
    key=("model", "task", "item", "epoch"),
    outcome="score",
    unit="task_item",
    invalid_when="error IS NOT NULL",
)
_COLUMNS = {
    **dict.fromkeys(("model", "task", "item"), "VARCHAR"),
    "epoch": "BIGINT",
    "score": "DOUBLE",
    **dict.fromkeys(("scorer", "error", "limit_hit", "task_item", "input", "target", "output"), "VARCHAR"),
    "tokens": "BIGINT",
    "seconds": "DOUBLE",
    "transcript": "JSON",
    "grading": "JSON",
}
_CHUNK_ROWS = 100


class Trial(Struct, frozen=True, kw_only=True):
    place: str
    item: str
    epoch: int = 1
    scores: dict[str, float | None]
    error: str | None = None
    limit_hit: str | None = None
    input: str | None = None
    target: str | None = None
    output: str | None = None
    tokens: int | None = None
    seconds: float | None = None
    transcript: Any = None
    grading: Any = None
    metadata: Any = None


class Figure(Struct, frozen=True):
    """A mean over items that the log reports. `reducer` says how an item's epochs became one number."""

    score: str
    value: float
    reducer: str = "mean"


class Log(Struct, frozen=True, kw_only=True):
    name: str
    model: str | None
    task: str | None
    trials: Iterable[Trial]
    score_names: Sequence[str]
    """The scores that the log declares, its headline's first."""
    figures: Sequence[Figure] = ()
    claimed: int | None = None
    """How many trials there should be."""


def score_name(*parts: str) -> str:
    """A name that needs no quotes in SQL."""
    return re.sub(r"\W+", "_", "_".join(parts)).strip("_") or "score"


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def truncated(job: Job, what: str) -> None:
    if not job.options.allow_truncated:
        raise RefusedError(
            f"{what}, so it is truncated, and its numbers would not be the run's. "
            "Get the whole output, or take what is there with --allow-truncated."
        )
    job.remarks.append(f"Truncated: {what}.")
    job.notes.append(f"Truncated: {what}.")


def read_trials(job: Job, logs: Iterable[Log], name: str) -> Piece:
    job.rules = RULES
    # A log may not know its model's or task's name, or not by the name that the user does.
    constants = job.constants
    given = {column.name.lower() for column in constants} & {"model", "task"}
    names = {name: str(job.set_values[name]) for name in given}
    job.constants = [column for column in constants if column.name.lower() not in given]
    scorers: dict[str, tuple[str, str]] = {}
    with spooling(job, _COLUMNS) as spool:
        for log in logs:
            job.report(f"Reading {log.name}")
            named = structs.replace(log, **names)
            scorer = _spool_log(job, spool, named)
            if scorer and (first := scorers.setdefault(str(named.task), (scorer, log.name)))[0] != scorer:
                raise RefusedError(
                    f"The task {named.task} is scored by {first[0]} in {first[1]} and by {scorer} in "
                    f"{log.name}, and the two must not pool. Name one that both have with --score NAME, "
                    "or use two tables."
                )
        piece = spool.write(name)
    job.constants = constants
    return piece


def _spool_log(job: Job, spool: Spool, log: Log) -> str | None:
    """Gives the name of the score that became `score`."""
    for field in ("model", "task"):
        if not getattr(log, field):
            raise RefusedError(
                f"{log.name} does not name its {field}. Put its results_*.json beside it, or add "
                f"--set {field}=NAME."
            )
    chosen = _chosen_score(job, log)
    by_item: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    rows: list[Record] = []
    count = errors = unscored = 0
    for trial in log.trials:
        chosen = chosen or next(iter(trial.scores), None)
        for score, value in trial.scores.items():
            if value is not None:
                by_item[score][trial.item].append(value)
        row = structs.asdict(trial)
        spool.places.add(row.pop("place"))
        row |= {"model": log.model, "task": log.task, "task_item": f"{log.task}/{trial.item}"}
        row |= {"score": trial.scores.get(chosen or ""), "scorer": chosen}
        rows.append(row)
        count += 1
        errors += trial.error is not None
        unscored += trial.error is None and row["score"] is None
        if len(rows) == _CHUNK_ROWS:
            spool.add(rows)
            rows = []
    if not count:
        raise RefusedError(
            f"{log.name} holds no samples, so there are no rows to record. "
            "Run the evaluation again with its samples logged."
        )
    spool.add(rows)
    if log.claimed and count < log.claimed:
        truncated(job, f"{log.name} holds {count:,} of the {log.claimed:,} samples that it claims")
    if job.options.score and chosen not in (*by_item, *log.score_names):
        raise RefusedError(
            f"{log.name} has no score {job.options.score}. It has {listed([*by_item]) or 'none'}."
        )
    if others := [score for score in by_item if score != chosen]:
        job.remarks.append(
            f"{log.task}: score is {chosen}. The others are {listed([f'scores.{n}' for n in others])}; "
            "--score NAME chooses."
        )
    if errors:
        job.remarks.append(f"{log.name}: {errors:,} of {count:,} samples ended in an error, and are invalid.")
    if unscored:
        job.remarks.append(
            f"{log.name}: {unscored:,} of {count:,} samples have no numeric score: it is NULL."
        )
    _check_figures(job, log, chosen, by_item)
    return chosen


def _chosen_score(job: Job, log: Log) -> str | None:
    if not job.options.score:
        return next(iter(log.score_names), None)
    wanted = score_name(job.options.score.removesuffix(",none"))
    ending = [name for name in log.score_names if name.endswith(f"_{wanted}")]
    return ending[0] if len(ending) == 1 and wanted not in log.score_names else wanted


def _check_figures(
    job: Job, log: Log, chosen: str | None, by_item: dict[str, dict[str, list[float]]]
) -> None:
    for figure in log.figures:
        if reduce := _reducer(figure.reducer):
            values = [v for epochs in by_item[figure.score].values() if (v := reduce(epochs)) is not None]
            label = f"{log.model} on {log.task}, {figure.score}"
            label += "" if figure.reducer == "mean" else f" ({figure.reducer} of epochs)"
            job.headlines.append(Headline(label, figure.value, sum(values) / len(values) if values else None))
    own = [figure.reducer for figure in log.figures if figure.score == chosen]
    if own and own[0] != "mean":
        job.remarks.append(
            f"{log.name} reports the {own[0]} of each item's epochs. Each epoch is a row here, so the mean of "
            "score is another figure."
        )
    if by_item.get(chosen or "") and not any(map(_reducer, own)):
        job.remarks.append(f"{log.name} reports no mean of {chosen} to check the rows against.")


def _reducer(name: str) -> Callable[[list[float]], float | None] | None:
    if counted := re.fullmatch(r"(pass_at|at_least)_(\d+)", name):
        k = int(counted[2])

        def reduce(epochs: list[float]) -> float | None:
            passes = sum(value >= 1 for value in epochs)
            if counted[1] == "at_least":
                return float(passes >= k)
            return (
                1 - math.comb(len(epochs) - passes, k) / math.comb(len(epochs), k)
                if len(epochs) >= k
                else None
            )

        return reduce
    plain: dict[str, Callable[[list[float]], float]] = {
        "mean": lambda epochs: sum(epochs) / len(epochs),
        "median": statistics.median,
        "mode": statistics.mode,
        "max": max,
        "min": min,
    }
    return plain.get(name)
