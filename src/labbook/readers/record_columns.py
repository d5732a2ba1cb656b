"""Chooses the type of a field of JSON rows from the kinds of value that it holds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from labbook.engine.quoting import identifier
from labbook.errors import RefusedError
from labbook.readers import cell_forms as forms
from labbook.readers.column_types import (
    NULL_TYPE,
    NUMBERS,
    WHOLE,
    WIDE,
    Type,
    describe,
    render,
    widen,
    widest,
)
from labbook.readers.job import Column, Job, quoted
from labbook.readers.parts import composed_sql
from labbook.readers.shapes import bounded, fit_doubles
from labbook.readers.text_columns import lookalike_remarks

_MEASURED = ("BOOLEAN", *NUMBERS)
_SAMPLE = 200


class Spelled(str):
    """A key that JSON spells as a number whose last zero matters, like 1.10."""


class RecordColumn:
    def __init__(self, job: Job, name: str) -> None:
        self.name = name
        self._job = job
        self._stored = job.existing_type(name)
        self._nested: Type = NULL_TYPE
        self._firsts: dict[str, tuple[int, Any]] = {}
        """The first row and value of each scalar type. Words for a missing value do not count as text."""
        self._missing_words: set[str] = set()
        self._texts: set[str] = set()
        self._fits_doubles = True
        self._dates = next((form for form in forms.ISO_TIMES if form.type == self._stored), None)
        self._clash: tuple[tuple[int, Any], tuple[int, Any]] | None = None

    def see(self, values: Sequence[Any], groups: Mapping[Type, Sequence[Any]], first_row: int) -> None:
        for kind, group in groups.items():
            if not isinstance(kind, str) or kind == "JSON":
                self._nested = widen(self._nested, kind)
                continue
            first = group[0]
            if kind == WIDE:
                self._fits_doubles = self._fits_doubles and fit_doubles(group)
            elif kind == "VARCHAR" and (first := self._see_text(group)) is None:
                continue
            if kind not in self._firsts:
                self._firsts[kind] = first_row + next(n for n, v in enumerate(values) if v is first), first
        if "VARCHAR" in groups and len(groups) > 1 and not self._clash and self._job.is_key(self.name):
            seen: dict[str, tuple[int, Any]] = {}
            for row, value in enumerate(values, first_row):
                if value is not None and (other := seen.setdefault(str(value), (row, value)))[1] != value:
                    self._clash = other, (row, value)
                    break

    def _see_text(self, texts: Sequence[Any]) -> Any:
        """The first that is not a word for a missing value."""
        if len(self._texts) <= _SAMPLE:
            self._texts.update(
                text for text in texts[: 5 * _SAMPLE] if isinstance(text, str) and len(text) < _SAMPLE
            )
        if self._dates and not all(isinstance(text, str) and _is_date(self._dates, text) for text in texts):
            self._dates = None
        for text in texts:
            if self._job.is_key(self.name) or not isinstance(text, str) or len(text) > 8:
                return text
            if text and text.lower() not in forms.MISSING:
                return text
            self._missing_words.add(text)
        return None

    def decide(self, locate: Callable[[int], str], is_ascii: bool) -> tuple[str, Column]:
        """The type to scan the field as, and the column to make of it."""
        field = identifier(self.name)
        kind = render(self._type(locate))
        if self._missing_words and kind in (*_MEASURED, NULL_TYPE):
            words = ", ".join(map(quoted, sorted(self._missing_words)))
            self._job.remarks.append(f"Column {self.name}: {words} read as missing.")
            value = f"CASE WHEN json_type({field}) <> 'VARCHAR' THEN {field}::{kind} END"
            return "JSON", Column(self.name, kind, f"NULL::{kind}" if kind == NULL_TYPE else value)
        if kind != "VARCHAR":
            return kind, Column(self.name, kind, field)
        self._job.remarks.extend(lookalike_remarks(self.name, sorted(self._texts)))
        as_it_is = is_ascii or self._job.options.verbatim
        return kind, Column(self.name, kind, field if as_it_is else composed_sql(field))

    def _type(self, locate: Callable[[int], str]) -> Type:
        kinds = set(self._firsts)
        if self._job.wants_text(self.name):
            return "VARCHAR"
        if self._stored == "JSON":
            return "JSON"
        if self._nested != NULL_TYPE:
            return "JSON" if kinds or self._missing_words else bounded(self._nested)
        if not kinds:
            return "VARCHAR" if self._missing_words and self._stored not in _MEASURED else NULL_TYPE
        if WIDE in kinds and self._fits_doubles and ("DOUBLE" in kinds or self._stored == "DOUBLE"):
            kinds = kinds - {WIDE} | {"DOUBLE"}
        kind = widest(sorted(kinds))
        if kind in (WHOLE, WIDE) and self._stored == "VARCHAR" and self._job.is_key(self.name):
            return "VARCHAR"
        if kind != "VARCHAR":
            return kind
        if kinds == {"VARCHAR"} and self._dates:
            return self._dates.type
        self._check_text(locate)
        return kind

    def _check_text(self, locate: Callable[[int], str]) -> None:
        def has(first: tuple[int, Any]) -> str:
            return f"{locate(first[0])} has {quoted(first[1])}"

        firsts = sorted(self._firsts.values(), key=lambda first: first[0])
        text = self._firsts.get("VARCHAR", firsts[-1])
        if self._stored in _MEASURED:
            raise RefusedError(
                f"Column {self.name} holds {describe(self._stored)} in this table, and here it holds text: "
                f"{has(text)}. Correct the value, or rename the column."
            )
        if self._stored == "VARCHAR" and len(firsts) == 1:
            return
        if len(firsts) == 1:
            if self._texts and forms.DECIMAL.fits_all(self._texts) and not self._job.is_key(self.name):
                self._job.remarks.append(
                    f"Column {self.name} is kept as text, as its numbers are in quotes: {has(text)}."
                )
            return
        one, other = self._clash or sorted(
            [text, next(f for f in firsts if f is not text)], key=lambda f: f[0]
        )
        if not self._job.is_key(self.name):
            self._job.remarks.append(f"Column {self.name} is kept as text: {has(one)} and {has(other)}.")
        elif not isinstance(text[1], Spelled):
            raise RefusedError(
                f"The key column {self.name} mixes numbers and text: {has(one)} and {has(other)}. "
                f"Write them all one way, or add --text {self.name} to read them all as text."
            )


def _is_date(form: forms.Form, text: str) -> bool:
    return text.lower() not in forms.MISSING and form.fits(text)
