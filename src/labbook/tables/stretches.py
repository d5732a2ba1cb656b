"""Neighbouring batches with the corrections that touch them.

A large table is two stretches, its bulk and its tail. What is worked out from the bulk stays good while batches are
added to the tail and corrected there.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, groupby

from labbook.ledger.effects import Batch, Effect
from labbook.tables.log import Act
from labbook.tables.patches import Patch
from labbook.tables.scans import Scanner, Segment, union
from labbook.tables.store import digest_of
from labbook.tables.table import Table

TAIL_ROWS = 1_000_000
"""The tail has fewer. Each time that a table grows past a multiple of this, its tail joins the bulk."""


class Stretch:
    def __init__(self, table: Table, scanner: Scanner, batches: Sequence[Act[Batch]], patch: Patch) -> None:
        self._table = table
        self._scanner = scanner
        self.batches = batches
        self.patch = patch

    @cached_property
    def segments(self) -> list[Segment]:
        return self._scanner.segments(self.batches, self.patch.columns)

    @cached_property
    def recorded(self) -> str:
        """The rows in force, without their corrections."""
        return union([rows for _, rows in self._runs])

    @cached_property
    def graded(self) -> str:
        """The rows in force as corrected, with `_valid`, `_lb_invalidated` and `_lb_regraded_by`."""
        patch = self.patch
        return patch.judged(union([patch.corrected(rows, touched) for touched, rows in self._runs]))

    @cached_property
    def validity_digest(self) -> str:
        """Changes with whatever can change a row's key or whether it is valid. Most regrades cannot."""
        table, patch = self._table, self.patch
        regrades = filter(table.bears_on_validity, patch.cells.regrades)
        acts: list[Act[Effect]] = [*self.batches, *regrades, *patch.invalidations, *patch.retirements]
        effects = [act.effect for act in acts]
        return digest_of((table.rules, patch.columns, effects, table.redactions(acts)))

    @cached_property
    def _runs(self) -> list[tuple[bool, str]]:
        """Neighbouring segments that need the same joins, and whether a correction may touch them."""
        patch, file_of = self.patch, self._table.log.file_of

        def joins(segment: Segment) -> tuple[bool, bool]:
            entries = [act.entry for act in segment.batches]
            return (
                not patch.corrected_files.isdisjoint(map(file_of, entries)),
                not patch.thinned_entries.isdisjoint(entries),
            )

        if not (patch.corrected_files or patch.thinned_entries):
            return [(False, union([segment.sql for segment in self.segments]))]
        runs = []
        for (touched, thinned), segments in groupby(self.segments, key=joins):
            rows = union([segment.sql for segment in segments])
            runs.append((touched, patch.retired.versions_outside(rows) if thinned else rows))
        return runs


def rows_in(batches: Sequence[Act[Batch]]) -> int:
    return sum(sum(act.effect.rows) for act in batches)


def stretches_of(
    table: Table, scanner: Scanner, batches: Sequence[Act[Batch]], patch: Patch
) -> list[Stretch]:
    """One, or the bulk and then the tail."""
    if table.log.counting_rows >= TAIL_ROWS:
        totals = [0, *accumulate(sum(act.effect.rows) for act in batches)]
        bulk_rows = totals[-1] // TAIL_ROWS * TAIL_ROWS
        cut = next(number for number, total in enumerate(totals) if total >= bulk_rows)
        if 0 < cut < len(batches):
            return [
                Stretch(table, scanner, acts, patch.within(acts)) for acts in (batches[:cut], batches[cut:])
            ]
    return [Stretch(table, scanner, batches, patch)]
