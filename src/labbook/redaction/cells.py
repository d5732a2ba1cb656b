"""Redacting cells: some columns of some rows, in every batch and regrade that ever wrote them."""

import os
from collections.abc import Collection, Iterator, Sequence

from labbook import engine
from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.errors import RefusedError
from labbook.ledger.effects import Batch, Regrade
from labbook.redaction.holdings import Replacements
from labbook.redaction.parquet import Column, Parquet, Part
from labbook.tables import Tables
from labbook.tables.redacted_rows import MARKER
from labbook.tables.table import Table


class CellRedaction:
    """Text becomes a marker, and any other value becomes NULL, which is missing."""

    def __init__(
        self,
        tables: Tables,
        catalog: engine.Catalog,
        parquet: Parquet,
        table: str,
        columns: Sequence[str],
        where: str,
        marker: str,
    ) -> None:
        self.replacements: Replacements = {}
        self.removed_values: set[str] = set()
        self.removed_texts: set[str] = set()
        """Those worth looking for elsewhere: an id or a date may tell who a row is about, unlike a measurement."""
        self._tables, self._parquet, self._marker = tables, parquet, marker
        resolved = tables.resolved(table)
        known = {name.lower() for name in resolved.columns_ever}
        if unknown := [name for name in columns if name.lower() not in known]:
            raise RefusedError(
                f"Table {resolved.name} has no column {unknown[0]}. It has: {', '.join(resolved.columns_ever)}."
            )
        self._identifying = {name.lower() for name in (*resolved.rules.key, resolved.rules.unit) if name}
        self._salt = os.urandom(16).hex()
        chosen = f"SELECT DISTINCT _row FROM history.{identifier(resolved.name)} WHERE ({where}\n)"
        rows = [str(row[0]) for row in engine.stream(chosen, catalog)[1]]
        if not rows:
            raise RefusedError(
                f"No row of {resolved.name} matches. Try the condition with `labbook sql` on history.{resolved.name}."
            )
        parquet.query(packaged_sql("labbook.redaction", "chosen"), " ".join(rows))
        # Equal files are one object, so its rows may go by several ids.
        tests: dict[str, list[str]] = {}
        for name, is_chosen in self._parts(resolved, {row.partition(":")[0] for row in rows}):
            if current := tables.objects.current(name):
                tests.setdefault(current, []).append(is_chosen)
        for name, any_of in tests.items():
            self._rewrite(name, columns, " OR ".join(any_of))

    def _parts(self, table: Table, batches: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each part that may hold rows of those batches, with SQL for whether a row of it is chosen."""
        for effect in (effect for record in self._tables.state.records.values() for effect in record.effects):
            if isinstance(effect, Regrade) and effect.table == table.name:
                yield from ((name, "c0 IN (SELECT id FROM chosen)") for name in effect.parts)
            elif isinstance(effect, Batch) and effect.table == table.name:
                for number, name in enumerate(effect.parts):
                    own = f"'{effect.id}:' || (position + {sum(effect.rows[:number])})"
                    if effect.updates:  # Its last column has the id of each row that it carries over.
                        carried = f"c{len(table.schema(effect.schema))}::VARCHAR"
                        yield name, f"coalesce({carried}, {own}) IN (SELECT id FROM chosen)"
                    elif effect.id in batches:
                        yield name, f"({own}) IN (SELECT id FROM chosen WHERE batch = '{effect.id}')"

    def _rewrite(self, name: str, names: Sequence[str], is_chosen: str) -> None:
        part = self._parquet.open(self._tables.objects.path(name))
        values = {}
        for column in filter(None, map(part.column, names)):
            is_redacted = f"regexp_full_match({column.alias}::VARCHAR, {literal(MARKER.pattern)})"
            hit = f"({is_chosen}) AND NOT {is_redacted}"
            if self._note_values(part, column, hit):
                values[column] = f"CASE WHEN {hit} THEN {self._blank(column)} ELSE {column.alias} END"
        if values:
            self.replacements[name] = self._parquet.write(part, values)

    def _note_values(self, part: Part, column: Column, hit: str) -> bool:
        """Gives whether there are any."""
        found = [
            value
            for (value,) in self._parquet.query(
                f"SELECT DISTINCT {column.alias}::VARCHAR FROM {part.source} WHERE {hit}"
            )
        ]
        self.removed_values.update(found)
        if column.type not in ("DOUBLE", "FLOAT"):
            self.removed_texts.update(found)
        return bool(found)

    def _blank(self, column: Column) -> str:
        if column.type != "VARCHAR":
            return "NULL"
        if column.name.lower() not in self._identifying:
            return literal(self._marker)
        # Keys and units must stay apart. The salt is thrown away, so the digits cannot be traced back.
        return f"'[redacted ' || left(sha256('{self._salt}' || {column.alias}), 16) || ']'"
