"""Where a value lies on an axis, and which values are labelled."""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from labbook.stats import Estimate

_STEPS = (1, 2, 2.5, 5, 10)
_LARGEST = 1e300


class Tick(Struct, frozen=True):
    at: float
    label: str
    zero: bool = False


class Axis(Struct, frozen=True):
    low: float
    high: float
    ticks: tuple[Tick, ...]

    def at(self, value: float) -> float:
        return round(min(100, max(0, 100 * (_bounded(value) - self.low) / (self.high - self.low))), 2)

    @property
    def note(self) -> str:
        return "" if self.low <= 0 <= self.high else "The axis does not start at zero."

    def span(self, figure: Estimate) -> tuple[float, float] | None:
        """The ends of its interval. A side without a bound runs to the edge."""
        if figure.exhaustive or figure.estimate is None or (figure.low is None and figure.high is None):
            return None
        start = 0 if figure.low is None else self.at(figure.low)
        end = 100 if figure.high is None else self.at(figure.high)
        return start, end


def as_figure(cell: object) -> Estimate | None:
    """A plain number is plotted as an estimate with no interval."""
    if isinstance(cell, Estimate):
        return cell
    if isinstance(cell, int | float) and not isinstance(cell, bool) and math.isfinite(cell):
        return Estimate(estimate=cell, level=1)
    return None


def value_axis(figures: Iterable[Estimate], close: float) -> Axis:
    """It takes in zero, unless the figures span less than the share `close` of their size."""
    figures = list(figures)
    scale = figures[0].scale if figures else "number"
    values = [
        _bounded(value)
        for f in figures
        for value in (f.estimate, f.low, f.high, f.worst_low, f.worst_high)
        if value is not None
    ]
    low, high = min(values, default=0), max(values, default=1)
    spread = (high - low) / max(abs(low), abs(high), 1e-300)
    if len(figures) < 2 or not 0 < spread < close:
        low, high = min(low, 0), max(high, 0)
        if scale == "rate" and (high > 0.4 or high == low):
            high = max(high, 1)
    return linear_axis(low, high, scale)


def linear_axis(low: float, high: float, scale: str = "number") -> Axis:
    if not high - low > max(abs(low), abs(high), 1e-280) * 1e-11:
        low, high = (
            (low, low + 1) if low == 0 else (low - abs(low) / 2 - 1e-280, high + abs(high) / 2 + 1e-280)
        )
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    step = next(size * power for size in _STEPS if size * power >= (high - low) / 4 * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = tuple(
        Tick(round(100 * (n - first) / (last - first), 2), tick_label(n * step, scale), n == 0)
        for n in range(first, last + 1)
    )
    return Axis(first * step, last * step, ticks)


def tick_label(value: float, scale: str = "number") -> str:
    if scale == "rate":
        return f"{value * 100:z.10g}%"
    if scale == "points":
        return f"{value * 100:+.10g}" if value else "0"
    for size, letter in ((1e9, "bn"), (1e6, "M")):
        if size <= abs(value) < size * 1000:
            return f"{value / size:.10g}{letter}"
    return f"{value:z,.12g}" if abs(value) >= 1e4 else f"{value:z.12g}"


def thinned(ticks: Sequence[Tick]) -> tuple[Tick, ...]:
    """Those that leave their labels room on a phone."""
    kept: list[Tick] = []
    for tick in ticks:
        if not kept or tick.at - kept[-1].at >= 3 + 1.5 * (len(tick.label) + len(kept[-1].label)):
            kept.append(tick)
    return tuple(kept)


def _bounded(value: float) -> float:
    return min(_LARGEST, max(-_LARGEST, value))
