"""The one way that an estimate is written, in the terminal, on the site and in prose."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from labbook.stats.estimate import Estimate, Scale

DEFAULT_LEVEL = 0.95
MOST_DIGITS = 15  # what a float holds
MOST_PERCENT_DECIMALS = 8
LARGE_POPULATION = 10_000  # an exact rate over so many rows has a second decimal worth reading
SMALLEST_P = 0.001
PLAIN_RANGE = (1e-5, 1e15)  # magnitudes outside it are written with an exponent
SUFFIXES = {"rate": "%", "points": " points", "number": ""}


class Text(Struct, frozen=True):
    """An estimate in pieces. Each is plain text, and empty where it does not apply."""

    value: str  # 66.7%
    low: str  # 30.0%
    high: str  # 90.3%
    interval: str  # [30.0, 90.3]
    counts: str  # 4/6, 6 invalid
    worst_case: str  # 33.3% to 83.3%
    method: str  # Wilson, 95% interval

    @property
    def brief(self) -> str:
        """The figure and its interval, to stand in a sentence."""
        return f"{self.value} {self.interval}".rstrip()

    @property
    def full(self) -> str:
        return f"{self.brief}  {self.counts}".rstrip()


@lru_cache(maxsize=8192)
def describe(e: Estimate) -> Text:
    least_decimals = 2 if e.exhaustive and e.n >= LARGE_POPULATION else 1
    write = _writer(e.scale, e.estimate, e.low, e.high, least_decimals)
    suffix = SUFFIXES[e.scale]
    value, low, high = ("" if x is None else write(x) + suffix for x in (e.estimate, e.low, e.high))
    worst_case = ""
    if e.worst_low is not None and e.worst_high is not None:
        worst_case = " to ".join(figure(x, e.scale) for x in (e.worst_low, e.worst_high))
    method = f"{e.method}, {_level(e.level)} interval" if (low or high) and not e.exhaustive else e.method
    return Text(value or "no estimate", low, high, _interval(e, write), _counts(e), worst_case, method)


def figure(value: float, scale: Scale = "number") -> str:
    """One number on its own, such as a tick on a chart or an end of an interval."""
    return _writer(scale, value, None, None)(value) + SUFFIXES[scale]


def p_value(p: float) -> str:
    if p < SMALLEST_P:
        return f"p < {SMALLEST_P}"
    # Rounding must not move it onto or across a customary threshold.
    digits = 2
    while digits < MOST_DIGITS and any(
        _sign(float(f"{p:.{digits}g}") - x) != _sign(p - x) for x in (0.01, 0.05)
    ):
        digits += 1
    return f"p = {p:.{digits}g}"


def formatted(e: Estimate, spec: str) -> str:
    if not spec.endswith(tuple("eEfFgGn%")):
        return format(str(e), spec)
    if e.estimate is None:
        return "no estimate"
    return f"{e.estimate:{spec}} {_interval(e, lambda x: format(x, spec).strip())}".rstrip()


def _interval(e: Estimate, write: Callable[[float], str]) -> str:
    if e.estimate is None or e.exhaustive:
        return ""
    if e.low is not None and e.high is not None:
        ends = f"{write(e.low)}, {write(e.high)}"
    elif e.low is not None:
        ends = f"at least {write(e.low)}"
    elif e.high is not None:
        ends = f"at most {write(e.high)}"
    else:
        return "[no interval]"
    return f"[{ends}]" if math.isclose(e.level, DEFAULT_LEVEL) else f"[{ends}] at {_level(e.level)}"


def _level(level: float) -> str:
    return f"{level * 100:.12g}%"


def _counts(e: Estimate) -> str:
    parts = []
    if e.n:
        # Units of unequal size make the rate differ from k/n, which would then read as a slip.
        is_fraction = e.k is not None and e.estimate is not None and math.isclose(e.estimate, e.k / e.n)
        rows = f"{e.k}/{e.n}" if is_fraction else f"n={e.n}"
        if e.unpaired is not None:
            rows += f" in {_plural(e.units, 'pair')}"
        elif 0 < e.units < e.n:
            rows += f" in {_plural(e.units, 'unit')}"
        parts.append(rows)
    if e.exhaustive and e.n:
        parts.append("exhaustive")
    if e.gained is not None:
        parts.append(f"{e.gained} gained, {e.lost} lost")
    if e.p is not None:
        parts.append(p_value(e.p))
    if e.short:
        parts.append(f"{_plural(e.short, 'task')} with too few trials")
    left_out = {"unpaired": e.unpaired, "missing": e.missing, "invalid": e.invalid}
    parts += [f"{count} {word}" for word, count in left_out.items() if count]
    if e.invalid is None:
        parts.append("invalid unknown")
    return ", ".join(parts)


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _writer(
    scale: Scale, value: float | None, low: float | None, high: float | None, least_decimals: int = 1
) -> Callable[[float], str]:
    """Rounds a figure and its ends alike, as coarsely as keeps them apart and off the limits."""
    shown = [x for x in (value, low, high) if x is not None]
    if scale == "number":
        return _number_writer(shown, high - low if low is not None and high is not None else 0)
    decimals = _decimals_apart(
        [x * 100 for x in shown], (-100, 0, 100), least_decimals, MOST_PERCENT_DECIMALS
    )
    if scale == "points":
        return lambda x: _fixed(x * 100, decimals, "+")
    return lambda x: _percent(x, decimals)


def _percent(share: float, decimals: int) -> str:
    step, shown = 10.0**-decimals, round(share * 100, decimals)
    if 0 < share < 1 and shown in (0, 100):
        return f">{100 - step:.{decimals}f}" if shown else f"<{step:.{decimals}f}"
    return _fixed(share * 100, decimals)


def _number_writer(shown: list[float], width: float) -> Callable[[float], str]:
    largest = max(map(abs, shown), default=0)
    if not 0 < largest < math.inf:
        return lambda x: f"{x:zg}"
    if 0 < width < largest * 1e-10:
        return repr  # only the last digits tell the ends apart
    magnitude = _magnitude(largest)
    if not PLAIN_RANGE[0] <= largest < PLAIN_RANGE[1]:
        digits = 2
        while digits < MOST_DIGITS and len({f"{x:.{digits}e}" for x in shown}) < len(set(shown)):
            digits += 1
        return lambda x: f"{x:z.{digits}e}" if x else "0"
    most = MOST_DIGITS - 1 - magnitude
    if not 0 < width < math.inf:
        # With no width to say which digits matter, show up to six and drop trailing zeros.
        places = _decimals_apart(shown, (0,), max(0, 5 - magnitude), most)
        return lambda x: _fixed(x, places).rstrip("0").rstrip(".") if places else _fixed(x, 0)
    # Two digits of the width, three of the largest end, and two of the figure unless it is lost in the width.
    own = 1 - _magnitude(max(abs(shown[0]), width / 1000))
    decimals = _decimals_apart(
        shown, (0,), min(most, max(0, 1 - _magnitude(width), 2 - magnitude, own)), most
    )
    return lambda x: _fixed(x, decimals)


def _decimals_apart(shown: list[float], limits: tuple[int, ...], least: int, most: int) -> int:
    """The fewest decimals at which numbers that differ look different. Rounding error is no difference."""
    apart = [(a, b) for a, b in combinations([*shown, *limits], 2) if abs(a - b) > 2 * 10.0**-most]
    for decimals in range(least, most):
        if all(round(a, decimals) != round(b, decimals) for a, b in apart):
            return decimals
    return max(least, most)


def _fixed(x: float, decimals: int, sign: str = "") -> str:
    # Twelve digits first, so that a sum which varies in its last bit cannot fall either side of a tie.
    steady = float(f"{x:.12g}") if abs(x) < 10.0 ** (10 - decimals) else x
    return f"{steady:{sign if round(steady, decimals) else ''}z.{decimals}f}"


def _magnitude(x: float) -> int:
    return int(f"{x:.11e}".partition("e")[2])


def _sign(x: float) -> int:
    return (x > 0) - (x < 0)
