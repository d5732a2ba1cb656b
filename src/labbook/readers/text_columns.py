"""Chooses the form of each column of text cells from the cells seen so far, and says what was odd."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from labbook.errors import RefusedError
from labbook.readers import cell_forms as forms
from labbook.readers.cell_forms import Form
from labbook.readers.column_types import NULL_TYPE, NUMBERS, describe, parse
from labbook.readers.job import Job, quoted
from labbook.readers.parts import LABEL_BYTES, composed_sql

_NUMBER_LIKE = re.compile(r"[-+\u2212$\u20ac\u00a3]?\d+(?:[., \u00a0\u202f]\d+)* ?%?")
_DATE_NAME = re.compile(r"(?:^|[ _])(?:date|day|at|on|timestamp)(?:$|[ _])", re.IGNORECASE)
_SERIAL_DATE = Form("DOUBLE", r"[34]\d{4}(?:\.\d+)?")
_ZERO_PADDED = re.compile(r"0\d+")
_DATE_LIKE = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d\d(?:\d\d)?(?: .*)?|\d{4}-\d\d-\d\d(?:[T ]\d.*)?")


class TextColumn:
    def __init__(self, job: Job, name: str) -> None:
        self.name = name
        self.cells: dict[str, None] = {}
        self.disproved: set[Form] = set()
        self.form = forms.BLANK
        self.stored = None if job.existing_type(name) == NULL_TYPE else job.existing_type(name)
        self.is_text = job.wants_text(name) or self.stored in ("VARCHAR", "JSON")
        self.is_label = job.is_key(name)

    def see(self, cells: Iterable[str]) -> None:
        self.cells.update(dict.fromkeys(cell.strip(" ") for cell in cells))
        self.cells.pop("", None)

    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in forms.MISSING]

    def marks(self) -> list[str]:
        """The cells that would mean "missing" among numbers."""
        return [cell for cell in self.cells if cell.lower() in forms.MISSING]

    def holds(self, form: Form) -> bool:
        return form not in self.disproved and form.fits_all(self.cells)

    def choose(self, decimal: str | None) -> None:
        self.form = next(filter(self.holds, self._candidates(decimal)), forms.TEXT)

    def _candidates(self, decimal: str | None) -> Iterator[Form]:
        yield forms.BLANK
        if self.is_text:
            return
        if self.is_label:
            yield from forms.LABEL_FORMS
            if decimal == "," and any("," in cell for cell in self.cells):
                yield forms.DECIMAL_COMMA
            return
        yield from [forms.ALL_MISSING] if self.stored else [forms.ALL_NAN, forms.WORDS_FOR_MISSING]
        if self.stored == "BOOLEAN":
            yield forms.BOOLEAN
        yield forms.INTEGER
        if self.stored != "DOUBLE":
            yield forms.WIDE_INTEGER
        if decimal == ",":
            yield forms.DECIMAL_COMMA
        yield from (forms.DECIMAL, forms.WIDE_INTEGER, forms.BOOLEAN)
        if decimal == ".":
            yield forms.GROUPED
        yield from (*forms.ISO_TIMES, *forms.OTHER_DATES)
        if not self._has_ambiguous_dates():
            yield from (*forms.DAY_FIRST, *forms.MONTH_FIRST)

    def _has_ambiguous_dates(self) -> bool:
        return self.holds(forms.DAY_FIRST[1]) and self.holds(forms.MONTH_FIRST[1])

    def value_sql(self, cell: str, verbatim: bool, otherwise: str) -> str:
        """`otherwise` is evaluated for a cell that is neither missing nor in the chosen form."""
        if self.form == forms.TEXT:
            return text_sql(cell, verbatim)
        rest = f"CASE WHEN NOT {self.form.missing_sql(cell)} THEN {otherwise} END"
        return f"coalesce({self.form.value_sql(cell)}, ({rest})::{self.form.type})"

    def check(self, place_of: Callable[[str], str]) -> Iterator[str]:
        """Remarks on the column as it was read, or a refusal if the table cannot take it."""
        if self.form == forms.TEXT:
            yield from self._check_text(place_of)
        elif self.form.type != "VARCHAR" and (marks := self.marks()):
            yield f"Column {self.name}: {', '.join(map(quoted, marks))} read as missing."
        if self.form.type in NUMBERS and _DATE_NAME.search(self.name) and _SERIAL_DATE.fits_all(self.cells):
            yield f"Column {self.name} is read as numbers, but may hold a spreadsheet's serial numbers for dates."
        if self.form in (forms.DECIMAL_COMMA, forms.GROUPED, *forms.DAY_FIRST, *forms.MONTH_FIRST):
            example = max(self.values(), key=len)
            spelling = (
                f"a decimal {'comma' if self.form == forms.DECIMAL_COMMA else 'point'}"
                if self.form.type == "DOUBLE"
                else f"the {'day' if self.form in forms.DAY_FIRST else 'month'} first"
            )
            yield f"Column {self.name}: values like {quoted(example)} read with {spelling}."

    def _check_text(self, place_of: Callable[[str], str]) -> Iterator[str]:
        values = self.values()
        yield from lookalike_remarks(self.name, self.cells)
        if self.is_text:
            if self.stored and values and self.holds(forms.DECIMAL) and not self.is_label:
                yield f"Column {self.name} is text in this table, so its numbers were read as text."
            return
        odd = [cell for cell in values if not (cell.isascii() and forms.looks_measured(cell))]
        odd = odd or [cell for cell in values if not forms.DECIMAL.fits(cell)] or values or list(self.cells)
        if not odd:
            return
        if values and self._has_ambiguous_dates():
            cause = (
                f"{quoted(values[0])} is ambiguous: day or month may come first. Write dates as 2026-04-03."
            )
        elif values and not self.is_label and (self.holds(forms.DECIMAL_COMMA) or self.holds(forms.GROUPED)):
            cause = f"{quoted(odd[0])} is ambiguous. If it is a number, add --decimal , or --decimal ."
        elif self.stored or (not self.is_label and _mostly_measured(values)):
            kind = describe(parse(self.stored)) if self.stored else "a plain number, boolean or date"
            cause = f"{place_of(odd[0])} has {quoted(odd[0])}, which does not read as {kind}."
        else:
            return
        if self.stored in ("BOOLEAN", *NUMBERS):
            raise RefusedError(
                f"Column {self.name} holds {describe(parse(self.stored))} in this table, and here it holds "
                f"text: {cause} Correct the file, or rename the column."
            )
        yield f"Column {self.name} is kept as text: {cause}"


def _mostly_measured(values: Sequence[str]) -> bool:
    if any(map(_ZERO_PADDED.fullmatch, values)):
        return False
    sample = [cell for cell in values[:100] if len(cell) <= LABEL_BYTES]
    measured = sum(
        bool(forms.looks_measured(cell) or _NUMBER_LIKE.fullmatch(cell) or _DATE_LIKE.fullmatch(cell))
        for cell in sample
    )
    return 2 * measured > len(values[:100])


def text_sql(cell: str, verbatim: bool) -> str:
    if verbatim:
        return f"nullif({cell}, '')"
    padded = f"(prefix({cell}, ' ') OR suffix({cell}, ' '))"
    is_label = f"strlen({cell}) <= {LABEL_BYTES} AND NOT contains({cell}, chr(10))"
    trimmed = composed_sql(f"nullif(trim({cell}, ' '), '')")
    return f"CASE WHEN {padded} AND {is_label} THEN {trimmed} WHEN {cell} <> '' THEN {composed_sql(cell)} END"


def lookalike_remarks(name: str, texts: Collection[str]) -> Iterator[str]:
    """Labels that a person would take for one, and GROUP BY would not."""
    if len(texts) > 200:
        return
    seen: dict[str, str] = {}
    for text in (unicodedata.normalize("NFC", text) for text in texts if len(text) <= LABEL_BYTES):
        other = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().strip().rstrip("."), text)
        if other != text:
            yield (
                f"Column {name} has both {quoted(other)} and {quoted(text)}. They differ only in case, "
                "spacing or punctuation, and count as different values."
            )
            return


def kept_mark_remarks(columns: Collection[TextColumn]) -> Iterator[str]:
    """Who has just read that NA is missing in one column expects the same of the next."""
    missing = {mark for column in columns if column.form.type != "VARCHAR" for mark in column.marks()}
    for column in columns:
        if column.form == forms.TEXT and (kept := [mark for mark in column.marks() if mark in missing]):
            yield f"Column {column.name} is text, so {quoted(kept[0])} is a value there, and not missing."


def decimal_mark(job: Job, where: str, columns: Collection[TextColumn], delimiter: str) -> str | None:
    """The mark, if the user or the file settles it. Until then 1,234 could be either number, or a list."""
    if job.options.decimal:
        return job.options.decimal
    marked = [c for c in columns if not c.is_text and not c.holds(forms.WIDE_INTEGER)]
    commas = [c for c in marked if c.holds(forms.DECIMAL_COMMA)]
    points = [c for c in marked if c.holds(forms.GROUPED)]
    only_commas = [c for c in commas if c not in points and any("," in cell for cell in c.cells)]
    only_points = [c for c in points if c not in commas]
    either = [(c.name, cell) for c in commas if c in points for cell in c.cells if "," in cell or "." in cell]
    # Outside a semicolon file, "1,2" is as likely a list as a number.
    if only_commas and delimiter == ";":
        return ","
    if not only_commas and any("," in cell and "." in cell for c in only_points for cell in c.cells):
        return "."
    if only_commas:
        either = [(name, cell) for name, cell in either if "." in cell]
    if either and (only_commas or (delimiter == ";" and not only_points)):
        raise RefusedError(
            f"{where}: {quoted(either[0][1])} in column {either[0][0]} is ambiguous, as its mark may separate "
            "decimals or thousands. Name the decimal mark with --decimal , or --decimal ."
        )
    if any(column.stored in NUMBERS for column in only_commas):
        return ","
    return "." if delimiter == ";" and only_points else None
