"""The options of the operations on tables. Each is the command-line option of the same name."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from labbook.readers import Options, Progress
from labbook.tables.rules import Names, RuleOptions
from labbook.tables.stored import Blanks


class ReadOptions(TypedDict, total=False):
    """See `labbook.readers.Options`."""

    set: Mapping[str, object] | None
    text: str | Sequence[str]
    verbatim: bool
    encoding: str | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    header_line: int | None
    skip_lines: Sequence[int]
    all_rows: bool
    sheet: str | None
    records: str | None
    score: str | None
    allow_truncated: bool
    progress: Progress | None


class RecordOptions(ReadOptions, RuleOptions, total=False):
    update: object
    """A REF."""
    append: bool
    exhaustive: bool


class RegradeOptions(ReadOptions, total=False):
    on: Names | None
    blanks: Blanks | None
    new_columns: bool


def reader_options(given: ReadOptions, **own: bool) -> Options:
    chosen: dict[str, Any] = {
        name: value for name, value in given.items() if name in Options.__struct_fields__
    }
    text = chosen.get("text") or ()
    chosen["text"] = (text,) if isinstance(text, str) else tuple(text)
    chosen["skip_lines"] = tuple(chosen.get("skip_lines") or ())
    chosen |= own
    return Options(**chosen)
