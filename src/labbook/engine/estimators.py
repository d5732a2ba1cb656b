"""Each estimator: which sums it asks of DuckDB, and which function of labbook.stats it hands them to."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from labbook import stats
from labbook.engine import estimate_type
from labbook.engine.calls import Call
from labbook.engine.quoting import packaged_sql
from labbook.engine.ranking import Bounds, Scores
from labbook.engine.sums import NO_ROWS, Cells, Measure, Overlap
from labbook.errors import RefusedError
from labbook.stats import Estimate, Sample, Tally


class Estimates(Struct, frozen=True):
    values: list[Estimate]
    """One for each group."""
    scores: Callable[[], Scores] | None = None
    """What the groups are ranked by, if they can be."""


def estimate(measure: Measure, groups: Sequence[int]) -> Estimates:
    measure.check_nesting()
    found = _ESTIMATORS[measure.call.name](measure, groups)
    if measure.left_out.is_complete:
        return found
    unknown = [replace(each, invalid=None, worst_low=None, worst_high=None) for each in found.values]
    return replace(found, values=unknown)


def _checked(call: Call, sample: Sample) -> Sample:
    if call.name in ("rate", "pass_at", "pass_all") and not sample.binary:
        raise RefusedError(
            f"{call.name}() takes booleans, or 0 and 1, and was given another number. "
            "Use average(), or say what passes, as in rate(score >= 0.5)."
        )
    if not math.isfinite(sample.total + sample.squares):
        raise RefusedError(
            f"{call.name}() was given an infinite or huge value. Leave it out with isfinite()."
        )
    return sample


def _mean(measure: Measure, groups: Sequence[int]) -> Estimates:
    call, cells = measure.call, measure.cells()
    samples = cells.samples()
    formula = stats.rate if call.name == "rate" else stats.average
    values = [
        formula(_checked(call, samples.get((group, 0), NO_ROWS)), **settings)
        for group, settings in measure.settings(groups).items()
    ]
    return Estimates(values, lambda: cells)


def _difference(measure: Measure, groups: Sequence[int]) -> Estimates:
    call = measure.call

    def is_paired(overlap: Overlap) -> bool:
        if call.pairs is not None:
            return call.pairs
        if overlap.shared and overlap.absent:
            raise RefusedError(
                f"The two arms of difference() share {overlap.shared:,} values of {call.unit_name}, and "
                f"{overlap.absent:,} more are in one arm only. Add pair := {call.unit_name} to compare the shared "
                "ones, or pair := NULL to compare all rows unpaired."
            )
        return overlap.shared > 0

    arms = measure.cells().arms(is_paired)
    sums = (arms.get(group, (NO_ROWS, NO_ROWS, None)) for group in groups)
    return Estimates(
        [
            stats.difference(_checked(call, a), _checked(call, b), pairs, **settings)
            for (a, b, pairs), settings in zip(sums, measure.settings(groups).values(), strict=True)
        ]
    )


def _percentile(measure: Measure, groups: Sequence[int]) -> Estimates:
    call, found = measure.call, measure.cells().samples()
    samples = {group: found.get((group, 0), NO_ROWS) for group in groups}
    weighs_units = call.unit is not None and call.settings.get("weight") != "rows"

    def estimates(**changes: Any) -> list[Estimate]:
        settings = {group: each | changes for group, each in measure.settings(groups).items()}
        wanted = [
            {"id": group, "rank": rank, "scale": sample.n / sample.independent if weighs_units else 1}
            for group, sample in samples.items()
            for rank in stats.percentile_ranks(sample, spare=True, **settings[group])
        ]
        listed = estimate_type.rows_from_json(wanted, "STRUCT(id BIGINT, rank BIGINT, scale DOUBLE)")
        values = measure.ranked_values(listed, weighs_units, sum(each.n for each in samples.values()))
        return [
            stats.percentile(sample, values=values.get(group, {}), **settings[group])
            for group, sample in samples.items()
        ]

    return Estimates(
        estimates(), lambda: Bounds(lambda level: dict(zip(groups, estimates(level=level), strict=True)))
    )


def _passes(measure: Measure, groups: Sequence[int]) -> Estimates:
    call, cells = measure.call, measure.cells().stored()
    formula = stats.pass_at if call.name == "pass_at" else stats.pass_all
    found, settings = cells.samples(), measure.settings(groups)
    samples = {group: _checked(call, found.get((group, 0), NO_ROWS)) for group in groups}
    tallies: dict[int, list[Tally]] = {group: [] for group in groups}
    histogram = f"SELECT id, size, total::BIGINT, count(*) FROM ({cells.sql}) WHERE size > 0 GROUP BY ALL"
    for group, trials, passes, tasks in cells.session.rows(histogram):
        tallies[group].append((trials, passes, tasks))
    values = [
        formula(
            tallies[group],
            missing=each.missing,
            invalid=each.invalid,
            exhaustive=each.exhaustive,
            **settings[group],
        )
        for group, each in samples.items()
    ]

    def scores() -> Cells:
        chances = [
            {
                "id": group,
                "size": trials,
                "total": passes,
                "chance": formula([(trials, passes, 1)], **settings[group]).estimate,
                "is_population": value.exhaustive,
            }
            for group, value in zip(groups, values, strict=True)
            for trials, passes, _ in sorted(tallies[group])
        ]
        listed = estimate_type.rows_from_json(
            chances, "STRUCT(id BIGINT, size BIGINT, total DOUBLE, chance DOUBLE, is_population BOOLEAN)"
        )
        sql = packaged_sql("labbook.engine", "task_chances", cells=cells.sql, chances=listed)
        return replace(cells, sql=sql, needs_spread=True)

    return Estimates(values, scores)


_ESTIMATORS: dict[str, Callable[[Measure, Sequence[int]], Estimates]] = {
    "rate": _mean,
    "average": _mean,
    "difference": _difference,
    "percentile": _percentile,
    "pass_at": _passes,
    "pass_all": _passes,
}
