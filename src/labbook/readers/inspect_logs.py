"""Logs of Inspect (inspect_ai): a .eval archive with a file for each sample, or one JSON document."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.files import File, archive
from labbook.readers.job import Job
from labbook.readers.json_text import decode_as, mapped
from labbook.readers.trials import Figure, Log, Trial, as_text, score_name

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_ATTACHMENT = "attachment://"
_WHAT = "an Inspect log"


class _Usage(Struct):
    total_tokens: int = 0


class _Choice(Struct):
    message: dict[str, Any] = {}


class _Output(Struct):
    choices: list[_Choice] = []


class _Sample(Struct):
    id: int | str
    epoch: int = 1
    input: str | list[dict[str, Any]] = ""
    target: Any = None
    messages: list[Any] = []
    output: _Output | None = None
    scores: dict[str, dict[str, Any]] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: float | None = None
    error: dict[str, Any] | None = None
    invalidation: dict[str, Any] | None = None
    limit: dict[str, Any] | None = None
    attachments: dict[str, str] = {}


class _Dataset(Struct):
    samples: int | None = None
    sample_ids: list[Any] | None = None


class _Config(Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None
    limit: int | list[int] | None = None


class _Eval(Struct):
    task: str
    model: str
    dataset: _Dataset
    config: _Config


class _Metric(Struct):
    value: float | None = None


class _Score(Struct):
    name: str
    scorer: str | None = None
    reducer: str | None = None
    metrics: dict[str, _Metric] = {}


class _EarlyStopping(Struct):
    early_stops: list[Any] = []


class _Results(Struct):
    total_samples: int = 0
    scores: list[_Score] = []
    headline: dict[str, Any] | None = None
    early_stopping: _EarlyStopping | None = None


class _Header(Struct):
    eval: _Eval
    status: str = "started"
    results: _Results | None = None
    samples: list[_Sample] | None = None


def read_inspect_log(job: Job, file: File) -> Log:
    if file.format == "json":
        header = decode_as(_Header, mapped(file), file.name, _WHAT)
        samples: Iterable[_Sample] = header.samples or ()
    else:
        with archive(file) as members:
            name = "header.json" if "header.json" in members.namelist() else "_journal/start.json"
            header = decode_as(_Header, members.read(name), f"{file.name} ({name})", _WHAT)
        samples = _archived_samples(job, file)
    if header.status != "success":
        job.remarks.append(f"{file.name} is the log of a run whose status is {header.status}.")
    results = header.results or _Results()
    headline = results.headline or {}
    scores = sorted(
        results.scores, key=lambda s: (s.scorer, s.name) != (headline.get("scorer"), headline.get("score"))
    )
    return Log(
        name=file.name,
        model=header.eval.model,
        task=header.eval.task,
        trials=(_trial(file.name, sample) for sample in samples),
        score_names=list(dict.fromkeys(map(_name, scores))),
        figures=[figure for score in scores if (figure := _figure(score, header.eval.config))],
        claimed=_claimed(header.eval, results),
    )


def _archived_samples(job: Job, file: File) -> Iterator[_Sample]:
    with archive(file) as members:
        # A sample that was written again comes twice, and the archive gives the later one.
        names = [
            n for n in dict.fromkeys(members.namelist()) if n.startswith("samples/") and n.endswith(".json")
        ]
        for done, name in enumerate(names):
            if members.getinfo(name).file_size > limits.DOCUMENT_BYTES:
                raise RefusedError(
                    f"{name} in {file.name} is over {limits.DOCUMENT_BYTES:,} bytes, the limit."
                )
            yield decode_as(_Sample, members.read(name), f"{file.name} ({name})", _WHAT)
            job.report(f"Reading {file.name}", (done + 1) / len(names))


def _claimed(spec: _Eval, results: _Results) -> int:
    if results.total_samples:
        return results.total_samples - (
            len(results.early_stopping.early_stops) if results.early_stopping else 0
        )
    items, limit = spec.dataset.samples or 0, spec.config.limit
    if spec.dataset.sample_ids is not None:
        items = len(spec.dataset.sample_ids)
    elif limit:
        items = len(range(items)[slice(*limit[:2]) if isinstance(limit, list) else slice(limit)])
    return items * (spec.config.epochs or 1)


def _name(score: _Score) -> str:
    return score_name(*dict.fromkeys([score.scorer or score.name, score.name]))


def _figure(score: _Score, config: _Config) -> Figure | None:
    for name, metric in score.metrics.items():
        if name.rpartition("/")[2] in ("accuracy", "mean") and metric.value is not None:
            return Figure(_name(score), metric.value, score.reducer or (config.epochs_reducer or ["mean"])[0])
    return None


def _trial(log: str, sample: _Sample) -> Trial:
    def resolved(value: Any) -> Any:
        match value:
            case str() if value.startswith(_ATTACHMENT):
                return sample.attachments.get(value.removeprefix(_ATTACHMENT), value)
            case list() if sample.attachments:
                return [resolved(inner) for inner in value]
            case dict() if sample.attachments:
                return {name: resolved(inner) for name, inner in value.items()}
        return value

    error = None
    if sample.error is not None:
        error = str(sample.error.get("message") or "error")
    elif sample.invalidation is not None:
        error = f"invalidated in Inspect: {sample.invalidation.get('reason') or 'no reason given'}"
    asked = resolved(sample.input)
    choices = sample.output.choices if sample.output else []
    return Trial(
        place=f"{log} sample {sample.id} epoch {sample.epoch}",
        item=str(sample.id),
        epoch=sample.epoch,
        scores=dict(_scores(sample.scores or {})),
        error=error,
        limit_hit=as_text(sample.limit.get("type")) if sample.limit else None,
        input=asked if isinstance(asked, str) else "\n\n".join(map(_text, asked)),
        target=as_text(sample.target),
        output=_text(resolved(choices[0].message)) if choices else None,
        tokens=sum(usage.total_tokens for usage in sample.model_usage.values())
        if sample.model_usage
        else None,
        seconds=sample.total_time,
        transcript=resolved(sample.messages),
        grading=sample.scores or None,
        metadata=sample.metadata,
    )


def _text(message: dict[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and "text" in part)
    return as_text(content) or ""


def _scores(scores: dict[str, dict[str, Any]]) -> Iterator[tuple[str, float | None]]:
    for scorer, score in scores.items():
        value = score.get("value")
        if isinstance(value, dict):
            for key, part in value.items():
                yield score_name(*dict.fromkeys([scorer, key])), _number(part)
        else:
            yield score_name(scorer), _number(value)


def _number(value: Any) -> float | None:
    """As Inspect converts a score, except that what it cannot convert is missing here, and not 0."""
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
