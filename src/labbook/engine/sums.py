"""Reduces a call's rows to the sums that labbook.stats needs, in SQL, so that no row comes into Python."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import invalid, syntax
from labbook.engine.calls import Call
from labbook.engine.grouping import Grouping
from labbook.engine.quoting import literal, packaged_sql
from labbook.engine.session import Session
from labbook.engine.syntax import Node
from labbook.errors import RefusedError
from labbook.stats import Pairs, Sample, Units

NO_ROWS = Sample(n=0, binary=True)
MANY_VALUES = 200_000
# It rises with x, by one for about each 0.2%.
_BAND = "sign(x) * floor(512 * (750 + ln(least(greatest(abs(x), 1e-320), 1e308))))::INTEGER"
_SAMPLE_COLUMNS = "size, total, squares, cubes, is_binary, has_negative, missing, invalid, is_exhaustive"


def _sql(name: str, **parts: object) -> str:
    return packaged_sql("labbook.engine", name, **parts)


class Overlap(Struct, frozen=True):
    """How the units of two arms line up."""

    shared: int
    absent: int
    """Units with a value in one arm and no trial at all, not even an invalid one, in the other."""
    pairs: Pairs


class Cells(Struct, frozen=True):
    """A SELECT with a row for each unit in each arm of each group: id, arm, unit, and the sums of cell.sql."""

    session: Session
    sql: str
    call: Call
    needs_spread: bool
    """False for passes and fails, whose total gives their spread, and for percentiles, which use none."""

    def samples(self, marked: str | None = None) -> dict[tuple[int, int], Sample]:
        """By group and arm."""
        call = self.call
        if not call.unit:
            rows = self.session.rows(f"SELECT id, arm, {_SAMPLE_COLUMNS} FROM ({self.sql})")
            return {(group, arm): self._sample(sums, None) for group, arm, *sums in rows}
        needs_centre = self.needs_spread or call.settings.get("weight") == "rows"
        centre = "sum(total) OVER (PARTITION BY id, arm) / nullif(sum(size) OVER (PARTITION BY id, arm), 0)"
        sql = _sql(
            "samples",
            cells=marked or f"SELECT *, true AS is_counted, true AS is_planned FROM ({self.sql})",
            centre=centre if needs_centre else "mean",
        )
        samples = {}
        for group, arm, without_unit, *sums in self.session.rows(sql):
            if without_unit:
                raise RefusedError(
                    f"{call.name}() groups rows by {call.unit_name}, which is NULL in some of them. "
                    "Fill it in, leave those rows out, or name another unit with cluster := COLUMN."
                )
            count, unit_total, unit_squares, inverse, passing, failing, unit_cubes, by_row, powers, ends = (
                sums[9:]
            )
            units = Units(
                count=count,
                total=unit_total,
                squares=unit_squares,
                inverse_sizes=inverse,
                with_pass=passing,
                with_fail=failing,
                cubes=unit_cubes,
                row_squares=by_row,
                size_powers=tuple(powers),
                extremes=None if None in ends else tuple(ends),
            )
            samples[group, arm] = self._sample(sums[:9], units)
        return samples

    def _sample(self, sums: Sequence[Any], units: Units | None) -> Sample:
        n, total, squares, cubes, binary, has_negative, missing, left_out, exhaustive = sums
        return Sample(
            n=n,
            total=total,
            squares=squares,
            cubes=cubes,
            binary=binary,
            nonnegative=not has_negative,
            missing=missing,
            invalid=left_out,
            outcome=self.call.lineage.only_outcome,
            exhaustive=exhaustive,
            units=units,
        )

    def stored(self) -> "Cells":
        return replace(self, sql=f"FROM {self.session.store(self.sql)}")

    def arms(self, is_paired: Callable[[Overlap], bool]) -> dict[int, tuple[Sample, Sample, Pairs | None]]:
        """The arguments of labbook.stats.difference, by group."""
        cells, pairs, marked = self, {}, None
        if self.call.unit:
            cells = self.stored()
            for group, shared, absent, *values in self.session.rows(_sql("pairs", cells=cells.sql)):
                sums = Pairs(**dict(zip(Pairs.__struct_fields__, values, strict=True)))
                if is_paired(Overlap(shared, absent, sums)):
                    pairs[group] = sums
            marked = _sql("paired_cells", cells=cells.sql, paired=literal(list(pairs)))
        samples = cells.samples(marked)
        return {
            group: (samples.get((group, 0), NO_ROWS), samples.get((group, 1), NO_ROWS), pairs.get(group))
            for group, _ in samples
        }


class Measure:
    """One call's rows, within the groups of the table `groups`."""

    def __init__(self, call: Call, grouping: Grouping, groups: str, *, is_summed: bool = False) -> None:
        """`is_summed` says that the table is made from `sums`, and so holds them already."""
        self.call, self.grouping, self.groups = call, grouping, groups
        self._is_summed = is_summed
        self._needs_spread = call.name in ("average", "difference")
        self._keys = ", ".join(["grouping_set", *grouping.key_names])
        self.session = grouping.session
        self._labels = {name: value for name, value in (("arm", call.arm), ("unit", call.unit)) if value}
        self._valid = grouping.rows(
            {"x": call.x, "is_exhaustive": self._is_exhaustive(), **self._labels}, call.condition
        )
        self.left_out = invalid.left_out(grouping, call.lineage, self._labels, call.condition)

    def settings(self, groups: Sequence[int]) -> dict[int, dict[str, Any]]:
        """The call's settings in each group."""
        call = self.call
        if not call.keyed_settings:
            return dict.fromkeys(groups, call.settings)
        keys = ", ".join(f"try_cast({key} AS DOUBLE)" for key in call.keyed_settings.values())
        rows = self.session.rows(f"SELECT id, {keys} FROM {self.groups} ORDER BY id")
        return {group: call.settings_with(values) for group, *values in rows}

    def cells(self) -> Cells:
        stored = f"SELECT * EXCLUDE ({self._keys}) FROM {self.groups}"
        sql = stored if self._is_summed else self._with_ids(self.sums())
        return Cells(self.session, sql, self.call, self._needs_spread)

    def sums(self) -> str:
        """Those of each cell, after its group's keys."""
        rows, counted = self._valid, "0"
        if self.left_out.rows:
            rows = f"({rows}) UNION ALL BY NAME (SELECT *, true AS is_invalid FROM ({self.left_out.rows}))"
            counted = "count(is_invalid)"
        if self._needs_spread:
            # Equal values must have exactly their own mean, or rounding would pass for a spread.
            mean = "if(min(x) = max(x), min(x), favg(x))"
            moments = {"total": "fsum", "mean": mean, "variance": "var_pop(x)", "cubes": "sum(x * x * x)"}
        else:
            moments = {"total": "sum", "mean": "sum(x) / count(x)", "variance": "0", "cubes": "0"}
        constants = "".join(f", 0 AS {name}" for name in ("arm", "unit") if name not in self._labels)
        aggregates = _sql("cell", invalid=counted, **moments) + constants
        return self.grouping.totals(rows, aggregates, list(self._labels))

    def _with_ids(self, totals: str) -> str:
        """Each group's id in place of its keys."""
        return (
            f"SELECT g.id, sums.* EXCLUDE ({self._keys}) FROM ({totals}) AS sums "
            f"JOIN {self.groups} AS g ON {self.grouping.same_group('sums', 'g')}"
        )

    def ranked_values(self, wanted: str, weighs_units: bool, n: int) -> Mapping[int, Mapping[int, float]]:
        """`wanted` selects id, rank, and the scale that turns a running weight into a rank.

        Sorting many values is slow, so a first pass finds the narrow bands that hold those ranks.
        """

        def ranked(band: str, x: str) -> list[tuple[Any, ...]]:
            banded = f"SELECT *, {band} AS band FROM ({self._valid}) WHERE x IS NOT NULL"
            rows = f"SELECT * REPLACE ({x} AS x) FROM ({banded})"
            by = ["band", "x", "unit"] if weighs_units else ["band", "x"]
            counts = self._with_ids(self.grouping.totals(rows, "count(*) AS size", by))
            weight = "size / sum(size) OVER (PARTITION BY id, unit)" if weighs_units else "size"
            return self.session.rows(_sql("ranked_values", counts=counts, weight=weight, wanted=wanted))

        if n < MANY_VALUES:
            found = ranked("0", "x")
        else:
            bands = sorted({band for _, _, band, _ in ranked(_BAND, "0")})
            found = ranked(_BAND, f"if(band IN (SELECT unnest({literal(bands)})), x, 0)")
        values: dict[int, dict[int, float]] = {}
        for group, rank, _, value in found:
            values.setdefault(group, {})[rank] = value
        return values

    def check_nesting(self) -> None:
        """Pairs or tasks that share a unit are not independent, and no method here allows for that."""
        call = self.call
        if not (call.unit and call.cluster):
            return
        rows = self.grouping.rows({"own": call.unit, "unit": call.cluster}, call.condition)
        counts = self.grouping.totals(rows, "count(DISTINCT own) AS inside", ["unit"])
        if self.session.rows(f"SELECT 1 FROM ({counts}) WHERE inside > 1 AND unit IS NOT NULL LIMIT 1"):
            what = "pairs" if call.name == "difference" else "tasks"
            raise RefusedError(
                f"{call.name}() would count its {what} as independent, but several of them share one unit. "
                f"Give the unit column itself or, if the {what} are independent, add cluster := NULL."
            )

    def _is_exhaustive(self) -> Node:
        scope = self.grouping.scope
        behind = {origin.id for origin in scope.measured(self.call.lineage) if not origin.is_constant}
        origins = [each for each in scope.origins if each.id in behind or each.has_outcome or each.unit]
        possible = all(
            origin.tables
            and (
                any(table.may_be_exhaustive for table in origin.tables)
                if origin.invalid == "among"
                else all(map(self.session.is_population, origin.tables))
            )
            for origin in origins
        )
        if self.call.lineage.has_subquery:
            possible = possible and all(map(self.session.is_population, self.session.tables.values()))
        flags = syntax.all_of(
            syntax.fill("$1 IS NOT false", origin.hidden("exhaustive")) for origin in origins
        )
        return flags if possible and flags else syntax.constant(False)
