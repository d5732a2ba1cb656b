"""Each estimator: which sums it asks of DuckDB, and which function of labbook.stats it hands them to."""

import math
from collections.abc import Callable, Sequence

from msgspec import Struct

from labbook import stats
from labbook.engine import estimate_type
from labbook.engine.calls import Call
from labbook.engine.sums import NO_ROWS, Cells, Measure, Overlap
from labbook.errors import RefusedError
from labbook.stats import Estimate, Sample, Tally


class Estimates(Struct, frozen=True):
    values: list[Estimate]
    """One for each group."""
    scores: Cells | None = None
    """What each unit scored, if the groups can be ranked."""


def estimate(measure: Measure, groups: Sequence[int]) -> Estimates:
    measure.check_nesting()
    return _ESTIMATORS[measure.call.name](measure, groups)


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
    values = [formula(_checked(call, samples.get((group, 0), NO_ROWS)), **call.settings) for group in groups]
    return Estimates(values, cells)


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
            stats.difference(_checked(call, a), _checked(call, b), pairs, **call.settings)
            for a, b, pairs in sums
        ]
    )


def _percentile(measure: Measure, groups: Sequence[int]) -> Estimates:
    call, found = measure.call, measure.cells().samples()
    samples = {group: found.get((group, 0), NO_ROWS) for group in groups}
    weighs_units = call.unit is not None and call.settings.get("weight") != "rows"
    wanted = [
        {"id": group, "rank": rank, "scale": sample.n / sample.independent if weighs_units else 1}
        for group, sample in samples.items()
        for rank in stats.percentile_ranks(sample, spare=True, **call.settings)
    ]
    listed = estimate_type.rows_from_json(wanted, "STRUCT(id BIGINT, rank BIGINT, scale DOUBLE)")
    values = measure.ranked_values(listed, weighs_units, sum(each.n for each in samples.values()))
    return Estimates(
        [
            stats.percentile(sample, values=values.get(group, {}), **call.settings)
            for group, sample in samples.items()
        ]
    )


def _passes(measure: Measure, groups: Sequence[int]) -> Estimates:
    call, cells = measure.call, measure.cells().stored()
    formula = stats.pass_at if call.name == "pass_at" else stats.pass_all
    found = cells.samples()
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
            **call.settings,
        )
        for group, each in samples.items()
    ]
    chances = [
        {"size": trials, "total": passes, "chance": formula([(trials, passes, 1)], **call.settings).estimate}
        for trials, passes in sorted({tally[:2] for each in tallies.values() for tally in each})
    ]
    listed = estimate_type.rows_from_json(chances, "STRUCT(size BIGINT, total DOUBLE, chance DOUBLE)")
    scores = (
        "SELECT * EXCLUDE (chance) REPLACE (1 AS size, chance AS total, chance AS mean, chance IN (0, 1) AS is_binary) "
        f"FROM ({cells.sql}) JOIN ({listed}) USING (size, total) WHERE chance IS NOT NULL"
    )
    return Estimates(values, Cells(cells.session, scores, call))


_ESTIMATORS: dict[str, Callable[[Measure, Sequence[int]], Estimates]] = {
    "rate": _mean,
    "average": _mean,
    "difference": _difference,
    "percentile": _percentile,
    "pass_at": _passes,
    "pass_all": _passes,
}
