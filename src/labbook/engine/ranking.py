"""Ranks a result's rows by testing each pair of them, unit by unit where they share units."""

from collections.abc import Sequence
from itertools import combinations

from labbook import stats
from labbook.engine import limits
from labbook.engine.quoting import literal
from labbook.engine.sums import Cells, Overlap
from labbook.errors import RefusedError
from labbook.stats import Estimate, Rank


class Leaderboard:
    """Remembers which rows lie behind each estimate, by a tag that the estimate carries through the query."""

    def __init__(self) -> None:
        self._entries: list[tuple[Cells | None, int]] = []

    def enter(self, scores: Cells | None, group: int) -> int:
        self._entries.append((scores, group))
        return len(self._entries) - 1

    def ranks(
        self, estimates: Sequence[Estimate | None], tags: Sequence[int | None], higher_is_better: bool
    ) -> tuple[Rank | None, ...]:
        if len(estimates) > limits.MAX_RANKED_ROWS:
            raise RefusedError(f"rank takes at most {limits.MAX_RANKED_ROWS} rows, not {len(estimates):,}.")
        scores = [each or Estimate(estimate=None) for each in estimates]
        entries = {
            row: self._entry(tags[row]) for row, each in enumerate(scores) if each.estimate is not None
        }
        level = min((each.level for each in scores if not each.exhaustive), default=0.95)
        differences = _differences(entries) if len(entries) > 1 else {}
        return tuple(stats.rank_ranges(scores, differences, level=level, higher_is_better=higher_is_better))

    def _entry(self, tag: int | None) -> tuple[Cells, int]:
        scores, group = (None, 0) if tag is None else self._entries[tag]
        if scores is None:
            raise RefusedError(
                "rank needs a column made by rate, average, pass_at or pass_all, with no arithmetic."
            )
        return scores, group


def _differences(entries: dict[int, tuple[Cells, int]]) -> dict[tuple[int, int], Estimate]:
    sources = list({id(cells): cells for cells, _ in entries.values()}.values())
    first = sources[0]
    weight = first.call.settings.get("weight", "units")
    if (
        len(
            {
                (each.call.name, each.call.unit_name, each.call.settings.get("weight", "units"))
                for each in sources
            }
        )
        > 1
    ):
        raise RefusedError(
            "rank needs every row to come from the same estimator, with the same unit and weight."
        )
    selects = []
    for source in sources:
        rows = [[row, group] for row, (cells, group) in entries.items() if cells is source]
        selects.append(
            f"SELECT scores.* REPLACE (entry[1] AS id, unit::VARCHAR AS unit) FROM ({source.sql}) AS scores "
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

    arms = Cells(first.session, compared, first.call).arms(is_paired)
    return {pairs[number]: stats.difference(*sums, weight=weight) for number, sums in arms.items()}
