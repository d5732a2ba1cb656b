"""Finds the marked numbers and tables of a Markdown or LaTeX document."""

import re
from collections.abc import Iterator

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.findings.calls import MAX_CALL_CHARACTERS, outside_code

_CALL = rf"(?P<call>[^\r\n]{{0,{MAX_CALL_CHARACTERS}}}?)"
_MARKDOWN_START = re.compile(r"<!--\s*+/?labbook(?=\s*+(?::|-->|table\b|finding\b|\{\{))")
_MARKDOWN = re.compile(rf"<!--\s*+(?:(?P<end>/labbook)|labbook(?P<table> table)?:{_CALL})\s*-->")
_LATEX_START = re.compile(
    r"(?P<number>\\iffalse\s++labbook\b)|(?P<table>%[ \t]*+(?:labbook table\b|/labbook\b))"
    r"|\\begin\{(?P<verbatim>[vV]erbatim\*?|lstlisting|minted|comment)\}|\\verb\*?(?P<bar>[^\sA-Za-z*]).*?(?P=bar)"
    r"|\\.|%.*"
)
_LATEX_NUMBER = re.compile(rf"\\iffalse\s++labbook:{_CALL}\\fi\s*+\{{")
_LATEX_TABLE = re.compile(rf"%[ \t]*+(?:(?P<end>/labbook)|labbook table:{_CALL})[ \t]*+(?=[\r\n]|\Z)")
_BRACES = re.compile(r"\\.|[{}]")
_PARAGRAPH_BREAK = re.compile(r"\n\s*?\n")


class Slot(Struct, frozen=True):
    """The stretch of a document that a marker owns."""

    start: int
    end: int
    line: int
    call: str
    is_table: bool


class _Mark(Struct, frozen=True):
    start: int
    end: int
    call: str | None
    """None for a closing marker."""
    is_table: bool = False


def slots(name: str, text: str, is_latex: bool) -> list[Slot]:
    """A marker that is not whole is refused: guessing where it ends could overwrite the author's text."""
    found: list[Slot] = []
    line, counted = 1, 0
    try:
        marks = _latex_marks(text) if is_latex else _markdown_marks(text)
        for opening in marks:
            line, counted = line + text.count("\n", counted, opening.start), opening.start
            if opening.call is None:
                raise _MarkerError(opening.start, "closes a marker that was never opened")
            closing = next(marks, None)
            if closing is None or closing.call is not None:
                raise _MarkerError(opening.start, "opens a marker that is not closed")
            if not opening.is_table and _PARAGRAPH_BREAK.search(text, opening.end, closing.start):
                raise _MarkerError(opening.start, "opens a number that is not closed in the same paragraph")
            call = opening.call.strip().removeprefix("{{").removesuffix("}}").strip()
            found.append(Slot(opening.end, closing.start, line, call, opening.is_table))
    except _MarkerError as error:
        position, cause = error.args
        line = text.count("\n", 0, position) + 1
        raise RefusedError(
            f"{name} line {line} {cause}. `labbook embed --help` shows how markers are written."
        ) from None
    return found


class _MarkerError(Exception):
    """Given a position and a cause."""


def _markdown_marks(text: str) -> Iterator[_Mark]:
    for start, end in outside_code(text):
        for begun in _MARKDOWN_START.finditer(text, start, end):
            yield _mark(_MARKDOWN, text, begun.start(), is_table=None)


def _latex_marks(text: str) -> Iterator[_Mark]:
    position = 0
    while found := _LATEX_START.search(text, position):
        position = found.end()
        if found["verbatim"]:
            end = text.find(f"\\end{{{found['verbatim']}}}", position)
            position = end if end >= 0 else len(text)
        elif found["table"]:
            yield (mark := _mark(_LATEX_TABLE, text, found.start(), is_table=True))
            position = mark.end
        elif found["number"]:
            yield (mark := _mark(_LATEX_NUMBER, text, found.start(), is_table=False))
            if re.search(r"(?<!\\)%", mark.call or ""):
                raise _MarkerError(
                    mark.start, "has a % in its call, which LaTeX reads as a comment: write \\x25"
                )
            position = _closing_brace(text, mark)
            yield _Mark(position, position + 1, None)


def _mark(pattern: re.Pattern[str], text: str, position: int, is_table: bool | None) -> _Mark:
    whole = pattern.match(text, position)
    if whole is None:
        raise _MarkerError(position, "has a marker that labbook cannot read")
    return _Mark(*whole.span(), whole["call"], bool(whole["table"]) if is_table is None else is_table)


def _closing_brace(text: str, mark: _Mark) -> int:
    depth = 1
    for brace in _BRACES.finditer(text, mark.end):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    raise _MarkerError(mark.start, "opens a brace that is not closed")
