"""Checks where an export may go, and hands it to its format."""

from pathlib import Path

from labbook.engine.connection import connect, refusing
from labbook.errors import RefusedError
from labbook.exports import database, eln, folders
from labbook.exports.contents import Contents, Exported
from labbook.exports.placing import refuse_inside_ledger

# A single CSV file has no place for a mark.
_RECOGNISERS = {"duckdb": database.is_export, "eln": eln.is_export, "parquet": folders.is_export}


def check_target(format: str, path: Path, notebook: Path, *, force: bool) -> None:
    refuse_inside_ledger(path, notebook)
    if str(path) == "-":
        raise RefusedError("An export is a file or a folder. To print rows, use `labbook sql`.")
    if _is_folder(format, path):
        folders.check_replaceable(path)
    elif path.exists() and not path.is_file():
        raise RefusedError(f"{path} is not a file. Name a file, such as {path / f'notebook.{format}'}.")
    elif path.exists() and path.stat().st_size and not force:
        is_export = _RECOGNISERS.get(format)
        if not (is_export and is_export(path)):
            raise RefusedError(
                f"{path} exists, and is not known to be a labbook export. Name another file, or add --force."
            )


def write(format: str, contents: Contents, path: Path, crate: eln.Crate, licence: str | None) -> Exported:
    with refusing(f"Cannot write {path}"), connect() as connection:
        if format == "duckdb":
            rows = database.write(connection, contents, path)
        elif format == "eln":
            rows = crate.write(connection, contents, path, licence)
        elif _is_folder(format, path):
            rows = folders.write_folder(connection, contents, path, format)
        else:
            rows = folders.write_single(connection, contents, path, format)
    manifest = contents.manifest
    left_out = {note.name: note.reason for note in manifest.tables if note.reason}
    left_out |= {f"findings.{note.name}": note.reason for note in manifest.findings if note.reason}
    return Exported(path=str(path), format=format, heads=manifest.heads, rows=rows, left_out=left_out)


def _is_folder(format: str, path: Path) -> bool:
    return format in ("parquet", "csv") and (path.is_dir() or path.suffix.lower() != f".{format}")
