"""`read`: sorts the inputs by kind, has each kind read, and joins the pieces."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labbook.engine.quoting import identifier
from labbook.errors import RefusedError
from labbook.readers.column_types import cast_sql, combine_columns
from labbook.readers.job import Job, Piece
from labbook.readers.reading import Input, Options, Progress, Reading, Source

if TYPE_CHECKING:
    from labbook.engine.connection import Connection


def read(
    sources: Input,
    connection: "Connection",
    scratch: Path,
    *,
    set_columns: Mapping[str, object] | None = None,
    defaults: Collection[str] = (),
    existing: Mapping[str, str] | None = None,
    key: Collection[str] = (),
    options: Options | None = None,
    progress: Progress | None = None,
) -> Reading:
    """Reads `sources` as one batch of at least one row, or raises RefusedError.

    `defaults` are those of `set_columns` that apply only to rows without a value of their own.
    `existing` is the table's columns with their types, and `key` its key. Both guide the reading, but neither
    is checked here: `combine_columns` says whether the batch fits. The caller removes `scratch`.
    """
    from labbook.engine.connection import refusing

    job = Job(connection, scratch, existing or {}, key, options or Options(), progress)
    if set_columns:
        from labbook.readers.constants import constant_columns

        job.set_values = {name.lower(): value for name, value in set_columns.items()}
        job.constants = constant_columns(job, set_columns)
        job.defaults = {name.lower() for name in defaults}
    try:
        with refusing("The rows cannot be read"):
            pieces, files = _read_inputs(job, sources)
            names = ", ".join(file.name for file in files[:3]) or "the input"
            piece = _join(job, names, [piece for piece in pieces if piece.parts])
            unused: set[str] = set()
            if job.overridden:
                from labbook.readers.constants import with_defaults

                piece, unused = with_defaults(job, names, piece)
    except OSError as error:
        raise RefusedError(
            f"Cannot read {error.filename or 'the input'}: {error.strerror or error}."
        ) from None
    for name in job.options.text:
        if name.lower() not in map(str.lower, piece.columns):
            raise RefusedError(f"--text {name} names no column. There are: {', '.join(piece.columns)}.")
    return Reading(
        parts=tuple(piece.parts),
        part_rows=tuple(piece.parts.values()),
        columns=piece.columns,
        locate=piece.locate,
        cells=piece.cells,
        sources=tuple(files),
        unused_defaults=tuple(sorted(unused)),
        note="\n".join(dict.fromkeys(job.notes)) or None,
        remarks=tuple(dict.fromkeys(job.remarks)),
        rules=job.rules,
        headlines=tuple(job.headlines),
    )


def _kind(source: Any) -> str:
    if type(source) is dict:
        return "rows"
    if isinstance(source, str | os.PathLike) or hasattr(source, "readline"):
        return "files"
    return "frames" if hasattr(source, "__arrow_c_stream__") or hasattr(source, "collect_schema") else "rows"


def _read_inputs(job: Job, sources: Any) -> tuple[list[Piece], list[Source]]:
    if isinstance(sources, Mapping):
        from labbook.readers.records import rows_of_columns

        sources = rows_of_columns(sources) or sources
    is_one = (
        _kind(sources) != "rows" or isinstance(sources, Mapping | bytes) or not isinstance(sources, Iterable)
    )
    pieces: list[Piece] = []
    files: list[Source] = []
    for kind, group in groupby(_flattened([sources] if is_one else sources), key=_kind):
        if kind == "rows":
            from labbook.readers.python_rows import read_dicts

            pieces.append(read_dicts(job, group))
        elif kind == "frames":
            from labbook.readers.typed_tables import read_frame

            pieces.extend(read_frame(job, frame) for frame in group)
        else:
            from labbook.readers.formats import read_files

            read_pieces, read_sources = read_files(job, [sys.stdin if s == "-" else s for s in group])
            pieces += read_pieces
            files += read_sources
    return pieces, files


def _flattened(sources: Iterable[Any]) -> Iterator[Any]:
    """A list of dicts may stand among other inputs."""
    return chain.from_iterable(source if type(source) is list else (source,) for source in sources)


def _join(job: Job, name: str, pieces: Sequence[Piece]) -> Piece:
    if not pieces:
        raise RefusedError(f"There are no rows in {name}, so there is nothing to record.")
    if len(pieces) == 1:
        return pieces[0]
    from labbook.readers.parts import parquet_sql, write_parts

    def combine(columns: dict[str, str], piece: Piece) -> dict[str, str]:
        try:
            return combine_columns(columns, piece.columns)
        except RefusedError as error:
            raise RefusedError(f"From {piece.locate(0)}: {error}") from None

    def locate(row: int) -> str:
        for piece in pieces:
            if row < (rows := sum(piece.parts.values())):
                return piece.locate(row)
            row -= rows
        raise IndexError(row)

    columns: dict[str, str] = reduce(combine, pieces, {})
    selects = []
    for stored, run in groupby(pieces, key=lambda piece: piece.columns):
        values = ", ".join(
            f"{cast_sql(identifier(n), stored[n], kind) if n in stored else f'NULL::{kind}'} AS {identifier(n)}"
            for n, kind in columns.items()
        )
        selects.append(f"SELECT {values} FROM {parquet_sql(path for piece in run for path in piece.parts)}")
    size = 4 * sum(path.stat().st_size for piece in pieces for path in piece.parts)
    return Piece(write_parts(job, name, " UNION ALL ".join(selects), size), columns, locate)
