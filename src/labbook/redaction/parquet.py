"""Rewrites Parquet files cell by cell. Rows and columns keep their order and types, so every `_row` holds."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from labbook.engine.connection import Connection, connect, refusing
from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.readers.column_types import parse, render
from labbook.readers.parts import files_sql, parquet_sql
from labbook.redaction.secret import Secret


class Column(Struct, frozen=True):
    name: str
    type: str
    alias: str
    """Its name in `Part.source`, where no name of a user's can hide another."""

    @property
    def is_nested(self) -> bool:
        return self.type == "JSON" or self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP"))


class Part(Struct, frozen=True):
    columns: tuple[Column, ...]
    source: str
    """A subquery with each column under its alias, and each row's `file` and `position`, from 0."""

    @property
    def users_columns(self) -> list[Column]:
        return [column for column in self.columns if column.name != "_row"]

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.lower() == name.lower()), None)


class Parquet:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def open(self, *paths: Path) -> Part:
        """Several files must have the same columns."""
        described = self.query(f"DESCRIBE FROM {parquet_sql(paths[:1])}")
        columns = tuple(Column(name, kind, f"c{n}") for n, (name, kind, *_) in enumerate(described))
        aliases = ", ".join(column.alias for column in columns)
        stored = f"{parquet_sql(paths)} AS stored({aliases})"
        return Part(columns, f"(SELECT *, file_index AS file, file_row_number AS position FROM {stored})")

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with refusing("Cannot rewrite the stored rows"):
            return self._connection.execute(sql, parameters).fetchall()

    def write(
        self, part: Part, values: Mapping[Column, str], *, layout: Sequence[Column] = (), joins: str = ""
    ) -> Path:
        """A copy with SQL `values` in place of some columns. `layout` gives new names to columns and their fields."""
        columns = ", ".join(
            f"({values.get(old, old.alias)})::{new.type} AS {identifier(new.name)}"
            for old, new in zip(part.columns, layout or part.columns, strict=True)
        )
        path = self._scratch / f"{os.urandom(8).hex()}.parquet"
        source = f"{part.source} {joins}"
        self.query(
            packaged_sql("labbook.redaction", "rewrite", columns=columns, source=source, file=literal(path))
        )
        return path

    def files_holding(self, paths: Collection[Path], secret: Secret) -> set[Path]:
        """In a cell or a column's name. Ten thousand small batches cost one scan, not one each."""
        if not (paths and secret.texts):
            return set()
        found: set[Path] = set()
        for (names,) in self.query(packaged_sql("labbook.redaction", "layouts", files=files_sql(paths))):
            alike = list(map(Path, names))
            part = self.open(*alike)
            if any(secret.is_in(column.name) or secret.is_in(column.type) for column in part.columns):
                found.update(alike)
            elif tests := " OR ".join(_holds(column, secret) for column in part.users_columns):
                holding = self.query(f"SELECT DISTINCT file FROM {part.source} WHERE {tests}")
                found.update(alike[number] for (number,) in holding)
        return found

    def columns_holding(self, part: Part, secret: Secret) -> list[Column]:
        columns = part.users_columns
        if not (columns and secret.texts):
            return []
        tests = ", ".join(f"bool_or({_holds(column, secret)})" for column in columns)
        (found,) = self.query(f"SELECT {tests} FROM {part.source}")
        return [
            column for column, held in zip(columns, found, strict=True) if held or secret.is_in(column.name)
        ]

    def scrubbed(self, path: Path, secret: Secret) -> Path | None:
        """None if it does not hold the text."""
        part = self.open(path)
        layout, values = [_renamed(column, secret) for column in part.columns], {}
        holding = self.columns_holding(part, secret)
        for old, new in zip(part.columns, layout, strict=True):
            if old.type != new.type:
                values[old] = _without(new, secret)
            elif old in holding:
                values[old] = (
                    f"CASE WHEN {_holds(old, secret)} THEN {_without(old, secret)} ELSE {old.alias} END"
                )
        return self.write(part, values, layout=layout) if values else None

    @cached_property
    def _connection(self) -> Connection:
        # One thread writes the same bytes in every clone, so two that remove the same text agree.
        return connect(threads=1)


def _renamed(column: Column, secret: Secret) -> Column:
    kind = column.type
    if "STRUCT" in kind and secret.is_in(kind):
        kind = secret.scrub_type(render(parse(kind)))
    return Column(secret.scrub(column.name), kind, column.alias)


def _as_text(column: Column) -> str:
    return f"to_json({column.alias})::VARCHAR" if column.is_nested else f"{column.alias}::VARCHAR"


def _holds(column: Column, secret: Secret) -> str:
    if column.is_nested or column.type in ("VARCHAR", "BLOB"):
        return " OR ".join(f"contains({_as_text(column)}, {literal(text)})" for text in secret.spellings)
    # A number is the secret or is not: 0.512345 does not give away 1234.
    return f"{_as_text(column)} IN {literal(secret.texts)}"


def _without(column: Column, secret: Secret) -> str:
    text = _as_text(column)
    for spelling, marker in secret.spellings.items():
        text = f"replace({text}, {literal(spelling)}, {literal(marker)})"
    if column.is_nested:
        return f"TRY_CAST(TRY_CAST({text} AS JSON) AS {column.type})"
    return text if column.type == "VARCHAR" else "NULL"
