"""Giving each call in prose its number."""

from collections.abc import Callable, Mapping
from textwrap import shorten
from typing import Any

from labbook.engine import Result, same_value
from labbook.errors import DamagedError, LabbookError, RefusedError
from labbook.findings import calls
from labbook.findings.calls import Call
from labbook.findings.display import cell_text
from labbook.findings.finding import Finding
from labbook.findings.pieces import Number, Piece
from labbook.stats import Estimate, Text, figure, p_value

MAX_CALLS = 2_000
NO_VALUE = "no value"
_FIELDS = tuple(dict.fromkeys((*Estimate.__struct_fields__, *Text.__struct_fields__)))
_SHOWN = 8
_SHOWN_CHARACTERS = 200


class Prose:
    def __init__(self, evaluated: Callable[[str], Finding]) -> None:
        self._evaluated = evaluated
        self._numbers: dict[Call, tuple[str | None, str | None]] = {}

    def pieces(self, text: str, frozen: Mapping[str, str] | None = None) -> tuple[Piece, ...]:
        """With `frozen`, a call that has no frozen value was never signed as a number, and stays text."""
        pieces: list[Piece] = []
        position = 0
        for start, end in calls.spans(text):
            try:
                call = calls.parse(text[start + 2 : end - 2])
            except RefusedError:
                continue
            if frozen is None or str(call) in frozen:
                pieces += [text[position:start], self.number(call, frozen[str(call)] if frozen else None)]
                position = end
        return tuple(piece for piece in (*pieces, text[position:]) if piece != "")

    def number(self, call: Call, frozen: str | None = None) -> Number:
        if call not in self._numbers:
            try:
                self._numbers[call] = _resolve(call, self._evaluated(call.finding)), None
            except DamagedError:
                raise
            except LabbookError as error:
                self._numbers[call] = None, str(error)
        today, problem = self._numbers[call]
        return Number(call=str(call), finding=call.finding, today=today, frozen=frozen, problem=problem)

    def freeze(self, text: str, already: Mapping[str, str], *, may_wait: bool = False) -> dict[str, str]:
        """Each call with what it shows. Refuses one that shows nothing, unless its finding `may_wait` for data."""
        frozen = dict(already)
        for count, (start, end) in enumerate(calls.spans(text), 1):
            if count > MAX_CALLS:
                raise RefusedError(
                    f"The prose quotes more than {MAX_CALLS:,} numbers. Use a finding's table."
                )
            try:
                call = calls.parse(text[start + 2 : end - 2])
                if str(call) in frozen or (may_wait and self._evaluated(call.finding).waiting_for):
                    continue
                number = self.number(call)
                if number.today is None:
                    raise RefusedError(number.problem)
            except RefusedError as error:
                raise RefusedError(
                    f"{shorten(text[start:end], _SHOWN_CHARACTERS)} gives no number. {error} "
                    "To show it as typed, put it in backticks."
                ) from None
            frozen[number.call] = number.today
        return frozen


def _resolve(call: Call, finding: Finding) -> str:
    result = finding.result
    if result is None:
        standing = "has no result yet" if finding.waiting_for else f"is {finding.status}"
        raise RefusedError(f"{finding.name} {standing}. {finding.reason}")
    name, *field = call.path
    if name == "verdict" and finding.verdict and name not in result.names and not field and not call.where:
        return finding.verdict
    if name == "rank" and result.ranks and name not in result.names and not field:
        return str(result.ranks[_row(call, finding, result)] or NO_VALUE)
    column = _column(name, finding, result)
    cell = result.rows[_row(call, finding, result)][column]
    if isinstance(cell, Estimate):
        return _field(cell, field[0]) if field else cell.text.brief
    if field and cell is not None:
        if not isinstance(cell, dict) or field[0] not in cell:
            raise RefusedError(f"{name} has no field {field[0]!r}.")
        cell = cell[field[0]]
    return NO_VALUE if cell is None else cell_text(cell)


def _column(name: str, finding: Finding, result: Result) -> int:
    names = result.names
    spelled = name if name in names else next((n for n in names if n.lower() == name.lower()), None)
    if spelled is None:
        raise RefusedError(f"{finding.name} has no column {name!r}. Its columns: {', '.join(names)}.")
    return names.index(spelled)


def _row(call: Call, finding: Finding, result: Result) -> int:
    found = list(range(len(result.rows)))
    for name, value in call.where:
        column = _column(name, finding, result)
        found = [index for index in found if _matches(result.rows[index][column], value)]
    if len(found) == 1:
        return found[0]
    if not result.rows:
        raise RefusedError(f"{finding.name} has no rows.")
    keys = {name: result.names.index(name) for name in finding.keys}
    rows = (result.rows[index] for index in (found or range(len(result.rows)))[:_SHOWN])
    examples = "; ".join(", ".join(f"{name}={row[index]!r}" for name, index in keys.items()) for row in rows)
    matching = " where " + ", ".join(f"{name}={value!r}" for name, value in call.where) if call.where else ""
    how_many = f"{len(found):,} rows" if found else "no row"
    raise RefusedError(f"{finding.name} has {how_many}{matching}. Name one, such as: {examples or 'none'}.")


def _matches(cell: Any, value: calls.Constant) -> bool:
    return cell == value if isinstance(value, str) else same_value(cell, value)


def _field(estimate: Estimate, name: str) -> str:
    if name not in _FIELDS:
        raise RefusedError(f"An estimate has no field {name!r}. Its fields: {', '.join(_FIELDS)}.")
    name = "value" if name == "estimate" else name
    if name in Text.__struct_fields__:
        return str(getattr(estimate.text, name)) or NO_VALUE
    value = getattr(estimate, name)
    if value is None:
        return NO_VALUE
    if name == "p":
        return p_value(value).removeprefix("p ").removeprefix("= ")
    if name == "level":
        return f"{value * 100:.12g}%"
    return figure(value, estimate.scale) if name.startswith("worst_") else cell_text(value)
