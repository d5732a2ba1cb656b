"""Output of lm-evaluation-harness: results_TIME.json, and samples_TASK_TIME.jsonl for each task.

A samples file has a line for each document and filter. Only the results file names the model.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from labbook.errors import RefusedError
from labbook.readers.files import File, listed, open_path
from labbook.readers.job import Job
from labbook.readers.json_text import blocks, convert_as, decode_as, mapped, numbered_records
from labbook.readers.trials import Figure, Log, Trial, as_text, score_name, truncated

_SAMPLES_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+?)\.jsonl(?:\.\w+)?")
_RESULTS_NAME = re.compile(r"results_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+?)\.json(?:\.\w+)?")
_WHAT = "lm-evaluation-harness output"


class _Count(Struct):
    effective: int


class _Filter(Struct):
    name: str = "none"


class _Task(Struct):
    metric_list: list[dict[str, Any]] | None = None
    filter_list: list[_Filter] | None = None


class _Results(Struct):
    results: dict[str, dict[str, Any]] = {}
    configs: dict[str, _Task] = {}
    counts: dict[str, _Count] = field(name="n-samples", default_factory=dict)
    config: dict[str, Any] = {}
    model_name: str | None = None


class _Line(Struct):
    doc_id: int | str
    doc: Any = None
    target: Any = None
    arguments: dict[str, Any] | list[Any] | None = None
    resps: list[Any] = []
    filtered_resps: Any = None
    filter: str | None = None
    metrics: list[str] | None = None


def read_lm_eval_logs(job: Job, results: list[File], samples: list[File]) -> Iterator[Log]:
    """A file's companions in its folder are added to the two lists."""
    asked_whole = list(results)
    for file in asked_whole:
        if time := _time(file):
            samples += _beside(job, file, _SAMPLES_NAME, time, samples)
    for file in samples:
        if time := _time(file):
            results += _beside(job, file, _RESULTS_NAME, time, results)
    runs = {file: decode_as(_Results, mapped(file), file.name, _WHAT) for file in results}
    owners = {file: _owner(file, results) for file in samples}
    tasks = {file: _task(file, runs[owner] if owner else _Results()) for file, owner in owners.items()}
    for file in asked_whole:
        found = {tasks[other] for other, owner in owners.items() if owner is file}
        if not found:
            raise RefusedError(
                f"{file.name} holds totals and no rows, and no samples_*.jsonl of its run is beside it. "
                "Run lm_eval with --log_samples, and record its output folder."
            )
        if absent := [task for task in runs[file].counts or runs[file].configs if task not in found]:
            truncated(job, f"{file.name} reports {listed(absent)}, for which there is no samples file")
    for file, owner in owners.items():
        if not owner:
            job.remarks.append(
                f"{file.name} has no results file beside it, so nothing shows that it is whole."
            )
        yield _log(job, file, tasks[file], runs[owner] if owner else _Results())


def _time(file: File) -> str | None:
    named = _SAMPLES_NAME.fullmatch(file.name) or _RESULTS_NAME.fullmatch(file.name)
    return named["time"] if named else None


def _folder(file: File) -> Path | None:
    return file.origin and file.origin.absolute().parent


def _beside(job: Job, file: File, pattern: re.Pattern[str], time: str, known: Sequence[File]) -> list[File]:
    if not file.origin:
        return []
    names = {other.name for other in known if _folder(other) == _folder(file)}
    return [
        open_path(job, path)
        for path in sorted(file.origin.parent.glob(f"*_{time}.json*"))
        if pattern.fullmatch(path.name) and path.name not in names
    ]


def _owner(file: File, results: Sequence[File]) -> File | None:
    """The results file of the same run: by its time, or else the only one in the folder."""
    near = [other for other in results if _folder(other) == _folder(file)]
    time = _time(file)
    same_time = [other for other in near or results if time and _time(other) == time]
    renamed = [other for other in near if not time or not _time(other)]
    candidates = same_time or renamed
    return candidates[0] if len(candidates) == 1 else None


def _task(file: File, run: _Results) -> str | None:
    if named := _SAMPLES_NAME.fullmatch(file.name):
        return named["task"]
    in_name = sorted((task for task in run.configs if task in file.name), key=len)
    if in_name:
        return in_name[-1]
    return next(iter(run.configs)) if len(run.configs) == 1 else None


def _model(run: _Results) -> str | None:
    arguments = run.config.get("model_args") or {}
    if not isinstance(arguments, dict):
        arguments = dict(re.findall(r"(\w+)=([^,]*)", str(arguments)))
    return as_text(
        run.model_name or arguments.get("pretrained") or arguments.get("model") or run.config.get("model")
    )


def _name(metric: str, filter_name: str) -> str:
    return score_name(metric) if filter_name == "none" else score_name(metric, filter_name)


def _lines(file: File) -> Iterator[tuple[int, _Line, dict[str, Any]]]:
    """Each line with its metrics."""
    for first, lines in blocks(file):
        for number, record in numbered_records(file.name, first, lines):
            line = convert_as(_Line, record, f"{file.name} line {number}", _WHAT)
            others = [
                name for name in record if name not in _Line.__struct_fields__ and not name.endswith("_hash")
            ]
            yield number, line, {name: record.get(name) for name in line.metrics or others}


def _log(job: Job, file: File, task: str | None, run: _Results) -> Log:
    config = run.configs.get(task or "", _Task())
    filters = [entry.name for entry in config.filter_list or [_Filter()]]
    scores: dict[str, dict[str, float | None]] = {}
    grading: dict[str, dict[str, Any]] = {}
    lines_by_filter: Counter[str] = Counter()
    for number, line, metrics in _lines(file):
        item = str(line.doc_id)
        graded = grading.setdefault(item, {})
        # Older versions do not name the filter, and write the filters one after another.
        filter_name = line.filter or filters[min(len(graded), len(filters) - 1)]
        if filter_name in graded:
            raise RefusedError(
                f"{file.name} line {number} repeats document {item} under the filter {filter_name}, "
                "so it would count twice. Remove the repeated lines."
            )
        graded[filter_name] = {"filtered_resps": line.filtered_resps, **metrics}
        lines_by_filter[filter_name] += 1
        scores.setdefault(item, {}).update(
            (_name(metric, filter_name), float(value) if abs(value) <= sys.float_info.max else None)
            for metric, value in metrics.items()
            if isinstance(value, int | float)
        )
    names = list(dict.fromkeys(name for of_item in scores.values() for name in of_item))
    figures = list(_figures(run.results.get(task or "", {}), config))
    count = run.counts.get(task or "")
    if not count or len(scores) >= count.effective:
        for filter_name in filters if config.filter_list else lines_by_filter:
            if (found := lines_by_filter[filter_name]) < len(scores):
                truncated(
                    job, f"{file.name} holds {found:,} of {len(scores):,} lines for the filter {filter_name}"
                )
    return Log(
        name=file.name,
        model=_model(run),
        task=task,
        trials=_trials(file, scores, grading),
        score_names=sorted(names, key=_declared_order(config, filters)),
        figures=[figure for figure in figures if figure.score in names],
        claimed=count.effective if count else None,
    )


def _declared_order(config: _Task, filters: Sequence[str]) -> Callable[[str], int]:
    metrics = [str(entry.get("metric")) for entry in config.metric_list or ()]
    declared = [_name(metric, filter_name) for filter_name in filters for metric in metrics]
    return lambda name: declared.index(name) if name in declared else len(declared)


def _figures(reported: dict[str, Any], config: _Task) -> Iterator[Figure]:
    aggregations = {str(entry.get("metric")): entry.get("aggregation") for entry in config.metric_list or ()}
    for key, value in reported.items():
        metric, _, filter_name = key.partition(",")
        is_mean = aggregations.get(metric) in (None, "mean", "nanmean") and "perplexity" not in metric
        if filter_name and is_mean and isinstance(value, int | float):
            yield Figure(_name(metric, filter_name), value)


def _trials(
    file: File, scores: dict[str, dict[str, float | None]], grading: dict[str, Any]
) -> Iterator[Trial]:
    """A second pass, so that prompts are never all in memory."""
    for number, line, _ in _lines(file):
        item = str(line.doc_id)
        if item not in grading:
            continue
        requests = line.arguments.values() if isinstance(line.arguments, dict) else line.arguments or ()
        messages = [m for pair in zip(requests, line.resps, strict=False) for m in _exchange(*pair)]
        is_generated = len(messages) == 2 and "result" not in messages[1]
        yield Trial(
            place=f"{file.name} line {number}",
            item=item,
            scores=scores[item],
            input=as_text(messages[0]["content"]) if messages else None,
            target=as_text(line.target),
            output=as_text(messages[1]["content"]) if is_generated else None,
            transcript=messages,
            grading=grading.pop(item),
            metadata=line.doc if isinstance(line.doc, dict) else {"doc": line.doc},
        )


def _exchange(request: Any, responses: Any) -> list[dict[str, Any]]:
    """A request as two messages. One for a log-likelihood gives the continuation, with the `result`."""
    arguments = list(request.values()) if isinstance(request, dict) else _as_list(request)
    prompt, second = [*arguments, None, None][:2]
    asked = {"role": "user", "content": _only(prompt)}
    if isinstance(second, dict):
        return [asked, {"role": "assistant", "content": _only(responses)}]
    return [asked, {"role": "assistant", "content": second, "result": _only(responses)}]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _only(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
