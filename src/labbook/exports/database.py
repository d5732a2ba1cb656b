"""One DuckDB file that needs nothing else."""

import mmap
from pathlib import Path

from msgspec import Struct
from msgspec.structs import fields

from labbook.engine.connection import Connection
from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.errors import RefusedError
from labbook.exports.contents import SIGNATURE, Contents, FindingNote, Manifest, Sheet, TableNote, values_sql
from labbook.exports.placing import replacing_file

_SCHEMAS = ("invalid", "history", "ledger", "findings", "about")
_TYPES: dict[object, str] = {int: "BIGINT", tuple[str, ...]: "VARCHAR[]"}


def is_export(path: Path) -> bool:
    """Read as bytes, since DuckDB would not open a file that a client holds."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content[8:12] == b"DUCK" and content.find(SIGNATURE.encode()) >= 0


def write(connection: Connection, contents: Contents, path: Path) -> dict[str, int]:
    if (stem := path.name.partition(".")[0].lower()) in _SCHEMAS:
        raise RefusedError(
            f"DuckDB would take `{stem}.NAME` in {path.name} for the file and not the schema. Name it otherwise."
        )
    with replacing_file(path) as draft:
        connection.execute(
            packaged_sql(
                "labbook.exports",
                "attach",
                path=literal(draft),
                schemas="".join(f"CREATE SCHEMA export.{schema};" for schema in _SCHEMAS),
            )
        )
        rows = {sheet.label: _create(connection, sheet) for sheet in contents.sheets}
        for sheet in _about(contents.manifest):
            _create(connection, sheet)
            connection.execute(
                f"COMMENT ON TABLE export.about.{identifier(sheet.name)} IS {literal(SIGNATURE)}"
            )
        connection.execute("CHECKPOINT export; DETACH export")
        # A client's log of changes to the old file must not be replayed on the new one.
        Path(f"{path.resolve()}.wal").unlink(missing_ok=True)
    return rows


def _create(connection: Connection, sheet: Sheet) -> int:
    created = connection.execute(
        f"CREATE TABLE export.{sheet.schema}.{identifier(sheet.name)} AS {sheet.sql}"
    )
    return int(created.fetchall()[0][0])


def _about(manifest: Manifest) -> list[Sheet]:
    stamp = {
        name: kind for name, kind in _columns(Manifest).items() if name not in ("tables", "findings", "files")
    }
    return [
        Sheet("about", "export", values_sql(stamp, [{name: getattr(manifest, name) for name in stamp}])),
        Sheet("about", "tables", values_sql(_columns(TableNote), manifest.tables)),
        Sheet("about", "findings", values_sql(_columns(FindingNote), manifest.findings)),
    ]


def _columns(struct: type[Struct]) -> dict[str, str]:
    return {field.name: _TYPES.get(field.type, "VARCHAR") for field in fields(struct)}
