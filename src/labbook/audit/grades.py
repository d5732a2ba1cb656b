"""The values that a grade takes, and the labels by which people, files and models name them."""

import math
from collections.abc import Collection, Iterable

from labbook.audit.results import CRASH_COLUMN, NEVER_HAPPENED
from labbook.errors import RefusedError

MAX_GRADES = 20
MAX_GRADE_CHARACTERS = 80
Value = bool | int | float | str

_OPPOSITES = {
    "pass": "fail", "passed": "failed", "true": "false", "yes": "no", "correct": "incorrect",
    "success": "failure", "c": "i",
}  # fmt: skip
_WORDS = dict.fromkeys(_OPPOSITES, "pass") | dict.fromkeys(_OPPOSITES.values(), "fail")
_CRASHES = (NEVER_HAPPENED, CRASH_COLUMN, "invalid", "crash", "crashed")


class Grades:
    def __init__(
        self, name: str, seen: Collection[Value], passing: Collection[object], unseen: Collection[object]
    ) -> None:
        """`seen` is the column's distinct values. `unseen` adds grades that no row has."""
        if len(seen) > MAX_GRADES or any(len(str(value)) > MAX_GRADE_CHARACTERS for value in seen):
            raise RefusedError(
                f"{name} is not a grade: an audit takes at most {MAX_GRADES} values of up to "
                f"{MAX_GRADE_CHARACTERS} characters. Name another column with --grade."
            )
        self.name = name
        self._is_text = any(isinstance(value, str) for value in seen)
        values = {*seen, *map(self._typed, unseen)}
        self._is_binary = not self._is_text and values <= {0, 1}
        self.values: dict[str, Value]
        if self._is_binary:
            kind = bool if any(isinstance(value, bool) for value in seen) else int
            self.values = {"pass": kind(1), "fail": kind(0)}
        else:
            self.values = {self.label_of(v): v for v in sorted(values | _opposites(values))}
        if NEVER_HAPPENED in self.values:
            raise RefusedError(
                f"Some rows are graded {NEVER_HAPPENED!r}. Invalidate them, then audit the rest."
            )
        self.passing = tuple(dict.fromkeys(map(self.named, map(str, passing)))) or self._evident_passes()
        if NEVER_HAPPENED in self.passing or (self._is_binary and self.passing != ("pass",)):
            raise RefusedError(
                f"--pass cannot name that value of {name}. In a yes-or-no column, true passes."
            )

    @property
    def choices(self) -> tuple[str, ...]:
        return (*self.values, NEVER_HAPPENED)

    def label_of(self, value: Value) -> str:
        if self._is_binary:
            return "pass" if value else "fail"
        return value if isinstance(value, str) else repr(value).removesuffix(".0")

    def named(self, text: str) -> str:
        """The label that a file or an option means by this text."""
        word = text.strip().casefold()
        if text in self.values:
            return text
        alike = [label for label in self.values if label.casefold() == word]
        if not self._is_text and (number := _number(word)) is not None:
            alike = [label for label, value in self.values.items() if value == number]
        if not alike and word in _WORDS:
            alike = [label for label in self.values if _WORDS.get(label.casefold()) == _WORDS[word]]
        if len(alike) == 1:
            return alike[0]
        if word in _CRASHES:
            return NEVER_HAPPENED
        raise RefusedError(
            f"{text[:MAX_GRADE_CHARACTERS]!r} is not a value of {self.name}. Use {', '.join(self.choices)}, "
            "or add a grade that no row has with --label."
        )

    def _typed(self, given: object) -> Value:
        value = str(given) if self._is_text else _number(str(given))
        if value is None:
            raise RefusedError(f"{self.name} does not hold text, so --label cannot add {given!r} to it.")
        return value

    def _evident_passes(self) -> tuple[str, ...]:
        return tuple(
            label for label in self.values if label.casefold() in _OPPOSITES and self._has_pair(label)
        )

    def _has_pair(self, label: str) -> bool:
        return _OPPOSITES[label.casefold()] in map(str.casefold, self.values)


def _opposites(values: Iterable[Value]) -> set[Value]:
    """A grader that passed every row must still be open to `fail`."""
    words = [str(value) for value in values]
    pairs = _OPPOSITES | {failing: passing for passing, failing in _OPPOSITES.items()}
    if len(words) != 1 or (other := pairs.get(words[0].casefold())) is None:
        return set()
    return {other.upper() if words[0].isupper() else other.title() if words[0].istitle() else other}


def _number(text: str) -> int | float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number
