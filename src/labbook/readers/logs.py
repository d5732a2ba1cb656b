"""Tells the logs of evaluation frameworks from other files, by their content."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Literal

from labbook.readers.files import File, listed
from labbook.readers.job import Job, Piece
from labbook.readers.json_text import blocks, is_json_lines, mapped, numbered_records, top_fields

if TYPE_CHECKING:
    from labbook.readers.trials import Log

_Kind = Literal["inspect", "results", "samples", "other"]
_TELLTALE = re.compile(rb'"(?:eval|n-shot)"\s*:\s*\{')


def read_logs(job: Job, files: list[File]) -> tuple[list[Piece], list[File], list[File]]:
    """The rows of the logs among `files`; the files that they came from; and the files that are left."""
    found: dict[_Kind, list[File]] = {"inspect": [], "results": [], "samples": [], "other": []}
    for file in files:
        found[_kind(file)].append(file)
    others = found["other"]
    if len(others) == len(files):
        return [], [], files
    from labbook.readers.inspect_logs import read_inspect_log
    from labbook.readers.lm_eval_logs import read_lm_eval_logs
    from labbook.readers.trials import read_trials

    # A folder of logs also holds listings and summaries, which are not trials.
    if bystanders := [file.name for file in others if _is_bystander(file)]:
        job.remarks.append(
            f"Not read, as they are not logs like the rest of the folder: {listed(bystanders)}."
        )
    logs: Iterator[Log] = chain(
        (read_inspect_log(job, file) for file in found["inspect"]),
        read_lm_eval_logs(job, found["results"], found["samples"]),
    )
    piece = read_trials(job, logs, "the logs")
    used = [*found["inspect"], *found["results"], *found["samples"]]
    return [piece], used, [file for file in others if not _is_bystander(file)]


def _is_bystander(file: File) -> bool:
    return file.in_folder and file.suffix == ".json"


def _kind(file: File) -> _Kind:
    if file.format != "json":
        return "inspect" if file.format == "inspect" else "other"
    if is_json_lines(file):
        _, first = next(numbered_records(file.name, *next(blocks(file))), (0, {}))
        return "samples" if first.keys() >= {"doc_id", "doc", "resps", "filtered_resps"} else "other"
    data = mapped(file)
    if not re.match(rb"\s*\{", data) or not _TELLTALE.search(data):
        return "other"
    fields = top_fields(data, file.name)
    if fields >= {"eval", "status", "plan"}:
        return "inspect"
    return "results" if fields >= {"results", "n-shot", "config"} else "other"
