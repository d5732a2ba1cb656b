"""Writes rows as Parquet parts that any git host takes."""

import glob
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.job import Column, Job, Piece
from labbook.readers.reading import RESERVED_NAMES

LABEL_BYTES = 200
"""Text up to this long is something to group or join by. Longer text is a transcript, and is never touched."""
_MANY_COLUMNS = 100
_LARGE_INPUT_BYTES = 200_000_000
_SMALL_INPUT_BYTES = 4_000_000


def files_sql(paths: Iterable[Path]) -> str:
    """DuckDB takes every path for a glob."""
    return literal([glob.escape(str(path)) for path in paths])


def parquet_sql(paths: Iterable[Path]) -> str:
    """Most writers leave NaN out of their statistics, and DuckDB would conclude from them that there is none."""
    return f"read_parquet({files_sql(paths)}, hive_partitioning = false, can_have_nan = true)"


def composed_sql(text: str) -> str:
    """A label with its accents in one form. nfc_normalize would cut a text short at a NUL."""
    is_label = f"strlen({text}) <= {LABEL_BYTES} AND NOT contains({text}, chr(0))"
    return f"CASE WHEN {is_label} THEN nfc_normalize({text}) ELSE {text} END"


def check_width(count: int, where: str) -> None:
    if count > limits.COLUMNS:
        raise RefusedError(
            f"{where} has more than {limits.COLUMNS:,} columns, which is the limit. "
            "Give each measurement a row, or nest the values under one field."
        )


def write_piece(
    job: Job, name: str, columns: Sequence[Column], source: str, size: int, locate: Callable[[int], str]
) -> Piece:
    """Writes `SELECT columns FROM source`, with the set columns. `size` is roughly the input's, in bytes."""
    columns = [*columns, *checked_constants(job, name, columns)]
    select = ", ".join(f"{column.sql} AS {identifier(job.spelling(column.name))}" for column in columns)
    # DuckDB's search for repeated expressions takes time by the square of the number of columns.
    with _setting(job, "disabled_optimizers", "common_subexpressions", when=len(columns) > _MANY_COLUMNS):
        parts = write_parts(job, name, f"SELECT {select} FROM {source}", size)
    return Piece(parts, {job.spelling(column.name): column.type for column in columns}, locate)


def checked_constants(job: Job, name: str, columns: Sequence[Column]) -> list[Column]:
    """The set columns that go beside an input's own. Refuses names that cannot stand together."""
    check_width(len(columns), name)
    constants = job.constants_beside([column.name for column in columns])
    _check_names(job, name, columns, constants)
    return constants


@contextmanager
def _setting(job: Job, name: str, value: str, when: bool) -> Iterator[None]:
    if not when:
        yield
        return
    ((before,),) = job.connection.execute(f"SELECT current_setting({literal(name)})").fetchall()
    job.connection.execute(f"SET {name} = {literal(value)}")
    try:
        yield
    finally:
        job.connection.execute(f"SET {name} = {literal(before)}")


def _check_names(job: Job, where: str, columns: Sequence[Column], constants: Sequence[Column]) -> None:
    names = {column.name.lower() for column in columns}
    for constant in constants:
        if constant.name.lower() in names:
            raise RefusedError(
                f"{where} already has a column {constant.name}, which --set would overwrite. "
                "Set another name, or leave it out."
            )
    seen: dict[str, str] = {}
    for column in (*columns, *constants):
        folded = column.name.lower()
        if folded in RESERVED_NAMES and not (folded == "_row" and job.options.row_ids):
            raise RefusedError(
                f"{where}: labbook keeps the name {column.name} for itself. Rename the column."
            )
        if "\0" in folded or not folded:
            raise RefusedError(f"{where}: {column.name!r} cannot name a column. Rename it.")
        if folded in seen:
            raise RefusedError(
                f"{where} has two columns that SQL cannot tell apart, {seen[folded]} and {column.name}. "
                "Rename one."
            )
        seen[folded] = column.name


def write_parts(job: Job, name: str, select: str, size: int) -> dict[Path, int]:
    if size <= _SMALL_INPUT_BYTES:
        written = [_write_part(job, select)]
    else:
        with _reporting(job, f"Reading {name}"):
            written = _write_many(job, select, size)
    return dict(part for path, rows in written if rows for part in _within_limit(job, name, path, rows))


def _write_many(job: Job, select: str, size: int) -> list[tuple[Path, int]]:
    import duckdb

    def write() -> list[tuple[Path, int]]:
        statement = packaged_sql(
            "labbook.readers", "write_parts", select=select, folder=literal(job.new_path())
        )
        files = [(Path(file), rows) for file, rows, *_ in job.connection.execute(statement).fetchall()]
        return sorted(files, key=lambda part: int(part[0].stem.rpartition("_")[2]))

    # DuckDB reads wide rows faster than it compresses them, and would queue them in all the memory there is.
    megabytes = max(1000, 200 * (os.cpu_count() or 1))
    try:
        with _setting(job, "memory_limit", f"{megabytes}MB", when=size > _LARGE_INPUT_BYTES):
            return write()
    except duckdb.OutOfMemoryException:
        return write()


def _write_part(job: Job, select: str) -> tuple[Path, int]:
    path = job.new_path(".parquet")
    statement = packaged_sql("labbook.readers", "write_part", select=select, file=literal(path))
    return path, job.connection.execute(statement).fetchall()[0][0]


def _within_limit(job: Job, name: str, path: Path, rows: int) -> Iterator[tuple[Path, int]]:
    """DuckDB sizes files by estimate, and very wide rows overshoot it."""
    size = path.stat().st_size
    if size < limits.PART_BYTES:
        yield path, rows
        return
    if rows == 1:
        raise RefusedError(
            f"One row of {name} takes {size:,} bytes when compressed, and the limit is {limits.PART_BYTES:,}. "
            "Keep its largest value in a file of its own."
        )
    step = max(1, rows * limits.PART_BYTES * 2 // (3 * size))
    for start in range(0, rows, step):
        select = f"FROM {parquet_sql([path])} LIMIT {step} OFFSET {start}"
        yield from _within_limit(job, name, *_write_part(job, select))
    path.unlink()


@contextmanager
def _reporting(job: Job, doing: str) -> Iterator[None]:
    if not job.progress:
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.25):
            percent = job.connection.query_progress()
            job.report(doing, percent / 100 if percent >= 0 else None)

    job.connection.execute("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        job.connection.execute("SET enable_progress_bar = false")
    job.report(doing, 1.0)
