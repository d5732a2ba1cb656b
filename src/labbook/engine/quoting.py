"""Names and values as SQL text, so that what a user wrote stays text; and the packaged .sql files."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from sys import modules


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def spelled(name: str, known: Collection[str]) -> str | None:
    """SQL names ignore case."""
    return name if name in known else next((each for each in known if each.lower() == name.lower()), None)


def literal(value: object) -> str:
    """None, a boolean, a number, a list or tuple of these, or else the value's text."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "true" if value else "false"
        case int():
            return str(value) if value >= 0 else f"({value})"
        case float():
            return f"'{value!r}'::DOUBLE"
        case list() | tuple():
            return "[" + ", ".join(map(literal, value)) + "]"
    text = "'" + str(value).replace("'", "''") + "'"
    # DuckDB's parser would take a NUL for the end of the statement.
    return "(" + text.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else text


def packaged_sql(package: str, name: str, /, **parts: object) -> str:
    """The file `sql/NAME.sql` of a package, with each `{part}` filled in. The parts must be SQL already."""
    return _template(package, name).format(**parts)


@cache
def _template(package: str, name: str) -> str:
    return Path(modules[package].__path__[0], "sql", f"{name}.sql").read_text(encoding="utf-8")
