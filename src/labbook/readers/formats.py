"""Hands each file to the reader of its format. Neighbouring files of one format are typed together."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from labbook.engine.connection import refusing
from labbook.errors import RefusedError
from labbook.readers import files as inputs
from labbook.readers.files import File
from labbook.readers.job import Job, Piece
from labbook.readers.reading import Source


def read_files(job: Job, given: Sequence[Any]) -> tuple[list[Piece], list[Source]]:
    files = list(_open(job, given))
    pieces: list[Piece] = []
    if any(file.format in ("json", "inspect") for file in files):
        from labbook.readers.logs import read_logs

        pieces, logs, files = read_logs(job, files)
    else:
        logs = []
    if not job.options.append:
        _check_no_exports(files)
    _check_skipped_lines(job, files)
    for _, run in groupby(files, key=lambda file: file.format):
        group = list(run)
        name = inputs.several(group)
        with refusing(f"{name} cannot be read"):
            pieces.extend(_read_group(job, group, name))
    sources = [file.source() for file in (*logs, *files)]
    if not job.options.append:
        _check_distinct(sources)
    return pieces, sources


def _open(job: Job, given: Sequence[Any]) -> Iterator[File]:
    seen: set[Path] = set()
    for source in given:
        if not isinstance(source, str | os.PathLike):
            name = "stdin" if source is sys.stdin else Path(str(getattr(source, "name", "stream"))).name
            yield inputs.open_stream(job, getattr(source, "buffer", source), name)
            continue
        for path, in_folder in inputs.find(job, os.fspath(source)):
            if (real := path.resolve()) not in seen:
                seen.add(real)
                inputs.check_count(len(seen))
                yield inputs.open_path(job, path, in_folder)


def _check_no_exports(files: Sequence[File]) -> None:
    """results.csv beside results.json is usually the same rows again."""
    seen: dict[Path, File] = {}
    for file in files:
        if file.origin and file.in_folder:
            stem = file.name[: file.name.lower().rindex(file.suffix)]
            if (first := seen.setdefault(file.origin.parent / stem, file)) is not file:
                raise RefusedError(
                    f"{first.name} and {file.name} may hold the same rows in two formats, which would count "
                    "twice. Name one of them, or add --append if they really are different trials."
                )


def _check_skipped_lines(job: Job, files: Sequence[File]) -> None:
    """--skip-line acts on every file, and the line of one file's total may hold another's trial."""
    lined = [file for file in files if file.format != "parquet"]
    if not job.options.skip_lines or len(lined) < 2:
        return
    seen: dict[int, tuple[File, str | None]] = {}
    for file in lined:
        for number, text in _lines_numbered(file, job.options.skip_lines):
            first, first_text = seen.setdefault(number, (file, text))
            if first is not file and (text is None or text != first_text):
                raise RefusedError(
                    f"--skip-line {number} would leave that line out of {first.name} and of {file.name} too, "
                    "and it may be a trial in one of them. Delete the line, or record its file on its own."
                )


def _lines_numbered(file: File, numbers: Collection[int]) -> Iterator[tuple[int, str | None]]:
    """Those that are not blank. A workbook's are not looked up, and have no text."""
    if file.format == "workbook":
        yield from ((number, None) for number in numbers)
        return
    with file.path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in zip(range(1, max(numbers) + 1), lines, strict=False):
            if number in numbers and line.strip():
                yield number, line.strip()


def _check_distinct(sources: Sequence[Source]) -> None:
    seen: dict[str, Source] = {}
    for source in sources:
        if (first := seen.setdefault(source.sha256, source)) is not source:
            raise RefusedError(
                f"{first.name} and {source.name} hold the same bytes, so their rows would count twice. "
                "Leave one out, or add --append if they really are different trials."
            )


def _read_group(job: Job, files: Sequence[File], name: str) -> Iterator[Piece]:
    match files[0].format:
        case "parquet":
            from labbook.readers.typed_tables import read_parquet_files

            yield from read_parquet_files(job, files)
        case "json":
            from labbook.readers.json_files import spool_json
            from labbook.readers.records import spooling

            with spooling(job) as spool:
                for file in files:
                    spool_json(job, spool, file)
                yield spool.write(name)
        case "workbook":
            from labbook.readers.text_tables import read_text_tables
            from labbook.readers.workbooks import Workbook

            yield read_text_tables(job, [Workbook(job, file) for file in files], name)
        case _:
            from labbook.readers.delimited import DelimitedFile
            from labbook.readers.text_tables import read_text_tables

            tables = [DelimitedFile(job, file) for file in files]
            for _, run in groupby(tables, key=lambda table: table.delimiter == ";"):
                yield read_text_tables(job, list(run), name)
