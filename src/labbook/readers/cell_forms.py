"""The ways that a value is spelled in a text cell. Each pattern means the same to Python and to DuckDB."""

import re
from collections.abc import Collection
from itertools import filterfalse

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine.quoting import literal
from labbook.readers.column_types import EXACT_DIGITS, INSTANT, NULL_TYPE, WHOLE, WIDE

NOT_A_NUMBER = frozenset(
    {"nan", "-nan", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "<na>", "nat", "\\n"}
)
MISSING = NOT_A_NUMBER | {"na", "n/a", "n.a.", "null", "none", "nil", "-", "--", "\u2013", "\u2014", "?", "."}
"""Among numbers, booleans or dates these are missing values. Among text they are text: NA is Namibia."""

_FLAGS = re.ASCII | re.DOTALL


class Form(Struct, frozen=True):
    type: str
    pattern: str
    conversion: str = "try_cast({cell} AS {type})"
    """SQL that gives NULL for a cell that fits the pattern and is still no value, like 2026-02-30."""
    shortcut: str | None = None
    """A test that is cheaper than the pattern and passes the usual spelling."""
    missing: frozenset[str] = MISSING

    def fits(self, cell: str) -> bool:
        return self.fits_all([cell])

    def fits_all(self, cells: Collection[str]) -> bool:
        misfits = filterfalse(re.compile(self.pattern, _FLAGS).fullmatch, cells) if cells else ()
        return all(cell.lower() in self.missing for cell in misfits)

    def value_sql(self, cell: str) -> str:
        """NULL unless the cell holds a value in this form."""
        fits = f"WHEN regexp_full_match({cell}, {literal(f' *(?:{self.pattern}) *')})"
        shortcut = f"WHEN {self.shortcut} THEN {{cell}}::{{type}} " if self.shortcut else ""
        sql = f"CASE {shortcut}{fits} THEN {self.conversion} END"
        return sql.replace("{type}", self.type).replace("{cell}", cell)

    def missing_sql(self, cell: str) -> str:
        words = literal("|".join(["", *sorted(self.missing)]))
        return f"list_contains(string_split({words}, '|'), lower(trim({cell}, ' ')))"


_EXACT = rf"0|[1-9]\d{{0,{EXACT_DIGITS - 1}}}"
_EXPONENT = r"(?:[eE](?:\+?0?\d{1,2}|\+?[12]\d\d|-\d{1,3}))?"
_SPACES = " \u00a0\u202f\u2009'\u2019"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_NOTHING = r"[^\s\S]"


def _decimal(point: str) -> str:
    whole = rf"0|[1-9]\d{{0,{EXACT_DIGITS - 1}}}0*"
    digits = rf"{whole}|(?:0|[1-9]\d*)[{point}]\d*|[{point}]\d+"
    return rf"[+-]?(?:(?:{digits}){_EXPONENT}|(?i:inf|infinity))"


def _grouped(separators: str, point: str) -> Form:
    pattern = rf"{_decimal(point)}|[+-]?[1-9]\d{{0,2}}(?:[{separators}]\d{{3}}){{1,4}}(?:[{point}]\d+)?"
    plain = f"translate({{cell}}, {literal(point + separators)}, '.')"
    return Form("DOUBLE", pattern, f"try_cast({plain} AS DOUBLE)")


def _dates(pattern: str, *layouts: str) -> tuple[Form, Form]:
    times = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
    timed = [layout + time for layout in layouts for time in times]
    return (
        Form("DATE", pattern, f"try_strptime({{cell}}, {literal(layouts)})::DATE"),
        Form(
            "TIMESTAMP", f"(?:{pattern})(?: {_TIME}(?: [AP]M)?)?", f"try_strptime({{cell}}, {literal(timed)})"
        ),
    )


BLANK = Form(NULL_TYPE, _NOTHING, "NULL", missing=frozenset())
ALL_MISSING = replace(BLANK, missing=MISSING)
ALL_NAN = replace(BLANK, missing=NOT_A_NUMBER | {"n/a", "null"})
WORDS_FOR_MISSING = Form(
    "VARCHAR", f"(?i:{'|'.join(map(re.escape, sorted(MISSING)))})", "trim({cell}, ' ')", missing=frozenset()
)
"""A column of nothing but NA, or none, is text until a number says otherwise."""
TEXT = Form("VARCHAR", ".*", missing=frozenset())

BOOLEAN = Form(
    "BOOLEAN",
    "(?i:true|false)|[01]",
    "try_cast(trim({cell}, ' ') AS BOOLEAN)",
    "{cell} = 'true' OR {cell} = 'false'",
)
INTEGER = Form(WHOLE, f"[+-]?(?:{_EXACT})")
WIDE_INTEGER = Form(WIDE, r"[+-]?(?:0|[1-9]\d{0,37})")
DECIMAL = Form("DOUBLE", _decimal("."))
DECIMAL_COMMA = _grouped("." + _SPACES, ",")
GROUPED = _grouped("," + _SPACES, ".")
ISO_TIMES = (
    Form("DATE", _ISO_DATE),
    Form("TIMESTAMP", f"{_ISO_DATE}(?:[T ]{_TIME})?"),
    Form(INSTANT, rf"{_ISO_DATE}[T ]{_TIME}(?:Z| UTC|[+-]\d\d(?::?\d\d)?)"),
)
_DAY, _MONTH = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
DAY_FIRST = _dates(rf"{_DAY}[/.-]{_MONTH}[/.-]\d{{4}}", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y")
MONTH_FIRST = _dates(rf"{_MONTH}[/.-]{_DAY}[/.-]\d{{4}}", "%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y")
OTHER_DATES = (
    *_dates(rf"\d{{4}}/{_MONTH}/{_DAY}", "%Y/%m/%d"),
    *_dates(rf"{_DAY}[ -][A-Z][a-z]{{2,8}}[ -]\d{{4}}", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
    *_dates(rf"[A-Z][a-z]{{2,8}} {_DAY}, \d{{4}}", "%b %d, %Y", "%B %d, %Y"),
)

LABEL_FORMS = tuple(
    replace(form, missing=frozenset())
    for form in (
        Form(WHOLE, f"-?(?:{_EXACT})"),
        Form(WIDE, r"0|-?[1-9]\d{0,37}"),
        Form("DOUBLE", r"-?(?:0|[1-9]\d{0,6})(?:\.(?:0|\d{0,7}[1-9]))?|[1-9](?:\.\d{0,7}[1-9])?e-\d\d?"),
        replace(BOOLEAN, pattern="(?i:true|false)"),
        *ISO_TIMES,
    )
)
"""For keys and set values, where 1.10 is not 1.1 and NA is a name."""


def looks_measured(cell: str) -> bool:
    """A number, boolean or date, as opposed to a name."""
    forms = (DECIMAL, DECIMAL_COMMA, WIDE_INTEGER, BOOLEAN, *ISO_TIMES)
    return cell.lower() not in MISSING and any(form.fits(cell) for form in forms)
