"""Arithmetic on intervals. It assumes nothing of how the operands depend on each other, and pays in level."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from labbook.stats.estimate import Estimate, Scale

Operand = Estimate | float | None
Span = tuple[float, float]
EVERYTHING = (-math.inf, math.inf)


def plus(a: Operand, b: Operand) -> Estimate:
    return _combine(a, b, _scale_of_sum(a, b, "rate"), lambda x, y: (x[0] + y[0], x[1] + y[1]))


def minus(a: Operand, b: Operand) -> Estimate:
    return _combine(a, b, _scale_of_sum(a, b, "points"), lambda x, y: (x[0] - y[1], x[1] - y[0]))


def times(a: Operand, b: Operand) -> Estimate:
    return _combine(a, b, _scale_of_product(a, b), _product)


def divided(a: Operand, b: Operand) -> Estimate:
    """A divisor of zero gives no estimate, and one whose interval spans zero gives no bounds."""
    scale = _scale_of_product(a, 1 / b) if b and not isinstance(b, Estimate) else "number"
    return _combine(a, b, scale, _quotient)


def _combine(a: Operand, b: Operand, scale: Scale, operation: Callable[[Span, Span], Span]) -> Estimate:
    x, y = _as_estimate(a), _as_estimate(b)
    level = round(x.level + y.level - 1, 12)
    # The operands may rest on the same rows, as a cost and a rate do, so their counts cannot be added.
    counted = [each for each in (a, b) if isinstance(each, Estimate)]
    invalid = [each.invalid for each in counted if each.invalid != 0]
    counts = Estimate(
        estimate=None,
        n=min((each.n for each in counted), default=0),
        units=min((each.units for each in counted), default=0),
        missing=max(x.missing, y.missing),
        invalid=None if len(invalid) > 1 else next(iter(invalid), 0),
        method="interval arithmetic",
        level=max(level, 0.0),
        scale=scale,
    )
    if x.estimate is None or y.estimate is None:
        return counts
    value = _finite(operation((x.estimate, x.estimate), (y.estimate, y.estimate))[0])
    if value is None or level <= 0:
        return replace(counts, estimate=value)
    low, high = operation(_span(x), _span(y))
    if low == high and not counts.exhaustive:
        return replace(counts, estimate=value)
    return replace(counts, estimate=value, low=_finite(low), high=_finite(high))


def _product(x: Span, y: Span) -> Span:
    corners = [i * j if i and j else 0.0 for i in x for j in y]
    return min(corners), max(corners)


def _quotient(x: Span, y: Span) -> Span:
    if y[0] < 0 < y[1] or y == (0, 0):
        return EVERYTHING
    towards_zero = math.inf if y[1] > 0 else -math.inf
    corners = [i / j if j else i * towards_zero if i else 0.0 for i in x for j in y]
    # Infinity over infinity adds nothing: the corners beside it already reach zero and infinity.
    corners = [corner for corner in corners if not math.isnan(corner)]
    return min(corners), max(corners)


def _as_estimate(operand: Operand) -> Estimate:
    if isinstance(operand, Estimate):
        return operand
    value = None if operand is None else _finite(float(operand))
    return Estimate(estimate=value, low=value, high=value, level=1.0)


def _span(e: Estimate) -> Span:
    return -math.inf if e.low is None else e.low, math.inf if e.high is None else e.high


def _finite(x: float) -> float | None:
    return x + 0.0 if math.isfinite(x) else None


def _scale_of_sum(a: Operand, b: Operand, of_rates: Scale) -> Scale:
    scales = _percent_scales(a, b)
    if not scales:
        return "number"
    if "points" in scales:
        return "rate" if "rate" in scales else "points"
    return of_rates if isinstance(a, Estimate) else "rate"  # 1 minus a rate is a rate


def _scale_of_product(a: Operand, b: Operand) -> Scale:
    scales = _percent_scales(a, b)
    return "points" if "points" in scales else "rate" if scales else "number"


def _percent_scales(*operands: Operand) -> set[Scale]:
    """The operands' scales if all are shares. A rate times 100, or times a count, is a plain number."""
    scales = {x.scale for x in operands if isinstance(x, Estimate)}
    has_large = any(x and not isinstance(x, Estimate) and abs(x) > 1 for x in operands)
    return set() if has_large or "number" in scales else scales
