"""Parquet and CSV: a file for each sheet and a manifest, or one sheet alone."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from labbook.engine.connection import Connection
from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.errors import CheckFailedError, RefusedError
from labbook.exports.contents import SIGNATURE, Contents, FindingNote, Manifest, Sheet, TableNote
from labbook.exports.placing import replacing_file, replacing_folder
from labbook.findings import spreadsheet

MANIFEST = "export.json"
# Not `ledger`: a folder of that name belongs to a notebook, and an .eln archive holds one.
_FOLDERS = {"main": "tables", "ledger": "notebook"}
_STAMP_BYTES = 1 << 20


def check_replaceable(path: Path) -> None:
    """A folder is replaced whole, so that no file of a withdrawn finding stays. None of the user's may be in it."""
    if not path.exists():
        return
    if not path.is_dir():
        raise RefusedError(f"{path} is a file, and this export is a folder. Name another place.")
    if Path.cwd().is_relative_to(path.resolve()):
        raise RefusedError(
            f"The export would replace the folder that you are in. Name one, such as {path / 'export'}."
        )
    try:
        own = {MANIFEST, *msgspec.json.decode((path / MANIFEST).read_bytes(), type=Manifest).files}
    except (OSError, msgspec.DecodeError):
        own = set()
    members = (member for member in path.rglob("*") if not member.is_dir() or member.is_symlink())
    names = (str(member.relative_to(path)) for member in members if member.name != ".DS_Store")
    if other := next((name for name in names if name not in own), None):
        raise RefusedError(
            f"{path} holds {other}, which no export wrote. Name a new folder, or move that away."
        )


def is_export(path: Path) -> bool:
    """Whether a Parquet file's footer says that it is an export."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _STAMP_BYTES))
        return SIGNATURE.encode() in file.read()


def write_folder(connection: Connection, contents: Contents, path: Path, format: str) -> dict[str, int]:
    with replacing_folder(path) as draft:
        return fill(connection, contents, draft, format)


def fill(connection: Connection, contents: Contents, folder: Path, format: str) -> dict[str, int]:
    rows, names = {}, []
    for sheet in contents.sheets:
        names.append(f"{_FOLDERS.get(sheet.schema, sheet.schema)}/{sheet.name}.{format}")
        (folder / names[-1]).parent.mkdir(exist_ok=True)
        rows[sheet.label] = _write(connection, sheet, contents.manifest, folder / names[-1], format)
    manifest = replace(contents.manifest, files=tuple(names))
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return rows


def write_single(connection: Connection, contents: Contents, path: Path, format: str) -> dict[str, int]:
    manifest = contents.manifest
    notes: list[TableNote | FindingNote] = [*manifest.tables, *manifest.findings]
    if len(notes) != 1:
        raise RefusedError(
            f"One {format} file holds one table. Choose it with --table or --finding, or name a folder."
        )
    if notes[0].reason:
        raise CheckFailedError(f"{notes[0].name} has no rows to export. {notes[0].reason}")
    sheet = contents.sheets[0]
    with replacing_file(path) as draft:
        return {sheet.label: _write(connection, sheet, manifest, draft, format)}


def _write(connection: Connection, sheet: Sheet, manifest: Manifest, path: Path, format: str) -> int:
    if format == "csv" and sheet.result:
        path.write_bytes(spreadsheet.csv_text(sheet.result).encode())
        return len(sheet.result.rows)
    if format == "csv":
        # To keep the rows in order, several threads would hold much of the text in memory.
        connection.execute("SET threads = 1")
        columns = connection.execute(f"DESCRIBE {sheet.sql}").fetchall()
        cells = (
            f"{_cell(name, kind)} AS {identifier(str(spreadsheet.safe_cell(name)))}"
            for name, kind, *_ in columns
        )
        sql, options = f"SELECT {', '.join(cells)} FROM ({sheet.sql})", "FORMAT csv, HEADER"
    else:
        stamp = {
            "about": SIGNATURE,
            "notebook": manifest.notebook,
            "heads": manifest.heads,
            "as_of": manifest.as_of,
        }
        metadata = f"{{labbook: {literal(msgspec.json.encode(stamp).decode())}}}"
        sql, options = sheet.sql, f"FORMAT parquet, COMPRESSION zstd, KV_METADATA {metadata}"
    return int(connection.execute(f"COPY ({sql}) TO {literal(path)} ({options})").fetchall()[0][0])


def _cell(name: str, kind: str) -> str:
    """`spreadsheet.safe_cell`, in SQL so that a large table never passes through Python."""
    column = identifier(name)
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
        return f"to_json({column})"
    if kind in ("DOUBLE", "FLOAT"):
        return f"CASE WHEN {column} = '-inf' THEN {literal(spreadsheet.safe_cell('-inf'))} ELSE {column}::VARCHAR END"
    if not kind.startswith(("VARCHAR", "JSON", "BLOB", "ENUM", "UNION", "INTERVAL")):
        return column
    return packaged_sql(
        "labbook.exports",
        "safe_cell",
        text=f"{column}::VARCHAR",
        formula=literal(spreadsheet.FORMULA_START),
        number=literal(spreadsheet.PLAIN_NUMBER),
    )
