"""Ranks a result's rows by testing each pair of them, unit by unit where they share units."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from labbook import stats
from labbook.engine import limits
from labbook.engine.quoting import literal
from labbook.engine.sums import Cells, Overlap
from labbook.errors import RefusedError
from labbook.stats import Estimate, Rank

_MIXED = "rank needs every row to come from the same estimator, with the same unit and weight."
SUBTOTAL = -1
"""The tag of a row of a ROLLUP that sums up others, and so is no rival of theirs."""


class Bounds(Struct, frozen=True):
    """For an estimator that has no test of a difference: each group's estimate at any level."""

    at: Callable[[float], Mapping[int, Estimate]]


Scores = Cells | Bounds


class Leaderboard:
    """Remembers which rows lie behind each estimate, by a tag that the estimate carries through the query."""

    def __init__(self) -> None:
        self._entries: list[tuple[Scores | None, int]] = []

    def enter(self, scores: Scores | None, group: int) -> int:
        self._entries.append((scores, group))
        return len(self._entries) - 1

    def ranks(
        self, estimates: Sequence[Estimate | None], tags: Sequence[int | None], higher_is_better: bool
    ) -> tuple[Rank | None, ...]:
        if len(estimates) > limits.MAX_RANKED_ROWS:
            raise RefusedError(f"rank takes at most {limits.MAX_RANKED_ROWS} rows, not {len(estimates):,}.")
        scores = [
            each if each and tag != SUBTOTAL else Estimate(estimate=None)
            for each, tag in zip(estimates, tags, strict=True)
        ]
        entries = {
            row: self._entry(tags[row]) for row, each in enumerate(scores) if each.estimate is not None
        }
        level = min((each.level for each in scores if not each.exhaustive), default=0.95)
        tested = {row: (each, group) for row, (each, group) in entries.items() if isinstance(each, Cells)}
        bounded = {row: (each, group) for row, (each, group) in entries.items() if isinstance(each, Bounds)}
        if tested and bounded:
            raise RefusedError(_MIXED)
        if bounded:
            each_level = 1 - (1 - level) / len(bounded)
            wider = {source: source.at(each_level) for source in {source for source, _ in bounded.values()}}
            for row, (source, group) in bounded.items():
                scores[row] = wider[source][group]
            return tuple(stats.ranks_from_bounds(scores, higher_is_better=higher_is_better))
        differences = _differences(tested) if len(tested) > 1 else {}
        return tuple(stats.rank_ranges(scores, differences, level=level, higher_is_better=higher_is_better))

    def _entry(self, tag: int | None) -> tuple[Scores, int]:
        scores, group = (None, 0) if tag is None else self._entries[tag]
        if scores is None:
            raise RefusedError(
                "rank needs a column made by rate, average, percentile, pass_at or pass_all, with no arithmetic."
            )
        return scores, group


def _differences(entries: dict[int, tuple[Cells, int]]) -> dict[tuple[int, int], Estimate]:
    sources = list({id(cells): cells for cells, _ in entries.values()}.values())
    first = sources[0]
    weight = first.call.settings.get("weight", "units")
    kinds = {
        (each.call.name, each.call.unit_name, each.call.settings.get("weight", "units")) for each in sources
    }
    if len(kinds) > 1:
        raise RefusedError(_MIXED)
    selects = []
    for source in sources:
        rows = [[row, group] for row, (cells, group) in entries.items() if cells is source]
        selects.append(
            f"SELECT scores.* REPLACE (entry[1] AS id) FROM ({source.sql}) AS scores "
            f"JOIN (SELECT unnest({literal(rows)}) AS entry) ON scores.id = entry[2]"
        )
    pairs = list(combinations(entries, 2))
    sides = [[number, arm, row] for number, pair in enumerate(pairs) for arm, row in enumerate(pair)]
    compared = (
        f"SELECT scores.* REPLACE (side[1] AS id, side[2] AS arm) FROM ({' UNION ALL '.join(selects)}) AS scores "
        f"JOIN (SELECT unnest({literal(str(sides))}::INTEGER[][]) AS side) ON scores.id = side[3]"
    )

    def is_paired(overlap: Overlap) -> bool:
        return weight == "units" and overlap.pairs.count >= max(overlap.pairs.unpaired, 1)

    arms = replace(first, sql=compared).arms(is_paired)
    return {pairs[number]: stats.difference(*sums, weight=weight) for number, sums in arms.items()}
