"""What an entry did to the data and the findings, in words. Nothing here comes from a single row."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from labbook.findings import Definition
from labbook.ledger import effects
from labbook.phrases import count
from labbook.site.edition import Edition
from labbook.tables.stored import Invalidation, Origin, Regrading, TableRules

T = TypeVar("T")


class Deed(Struct, frozen=True):
    says: str
    name: str
    url: str
    facts: tuple[tuple[str, str], ...] = ()
    sql: str = ""
    matrices: tuple[tuple[str, tuple[tuple[str, str, int], ...]], ...] = ()
    """For each regraded column, how many rows went from which value to which."""


def deeds_of(edition: Edition, entry_id: str) -> Iterator[Deed]:
    for effect in edition.state.records[entry_id].effects:
        match effect:
            case effects.Batch():
                yield _batch(effect, _details(edition, effect.details, Origin) or Origin())
            case effects.Rules():
                rules = _details(edition, effect.details, TableRules)
                if rules and rules.stated():
                    yield _on_table("Set the rules of", effect.table, facts=tuple(rules.stated().items()))
            case effects.Invalidate():
                how = _details(edition, effect.details, Invalidation)
                rows = f"{how.rows:,} of {count(how.of, 'row')}" if how else "rows"
                yield _on_table(f"Invalidated {rows} in", effect.table, sql=how.where if how else "")
            case effects.Regrade():
                yield _regrade(edition, effect, _details(edition, effect.details, Regrading))
            case effects.Version(finding=name):
                versions = edition.state.versions(name)
                which = f"version {versions.index(entry_id) + 1}" if entry_id in versions else "a version"
                signed = _details(edition, effect.details, Definition)
                claim = (("claim", signed.claim),) if signed and signed.claim else ()
                url = f"findings/{name}/" if versions else ""
                yield Deed(f"Signed {which} of the finding", name, url, claim, signed.sql if signed else "")
            case effects.Release():
                for release in edition.findings.releases():
                    if release.entry == entry_id:
                        yield Deed("Made the release", release.name, f"releases/{release.address}/")


def _details(edition: Edition, name: str | None, type: type[T]) -> T | None:
    return edition.objects.load(name, type) if name and edition.objects.current(name) else None


def _on_table(says: str, table: str, *, facts: tuple[tuple[str, str], ...] = (), sql: str = "") -> Deed:
    return Deed(says, table, f"data/#table-{table}", facts, sql)


def _batch(batch: effects.Batch, origin: Origin) -> Deed:
    facts = [("file", PurePosixPath(source.name).name) for source in origin.sources[:10]]
    if batch.exhaustive:
        facts.append(("exhaustive", "These rows are a whole population, not a sample."))
    if origin.appended:
        facts.append(("appended", "The signer declared that rows which repeat others are new trials."))
    if delta := origin.delta:
        changes = {
            "added": delta.added,
            "edited": delta.edited,
            "run again": delta.rerun,
            "retired": delta.retired,
        }
        facts += [(what, count(rows, "row")) for what, rows in changes.items() if rows]
        facts.append(("unchanged", count(delta.unchanged, "row")))
    says = "Updated an earlier file in" if batch.updates else f"Recorded {count(sum(batch.rows), 'row')} in"
    return _on_table(says, batch.table, facts=tuple(facts))


def _regrade(edition: Edition, regrade: effects.Regrade, how: Regrading | None) -> Deed:
    if how is None:
        return _on_table("Regraded rows in", regrade.table)
    facts = [("matched on", ", ".join(how.on))]
    facts += [(change.name, f"{count(change.changed, 'row')} changed") for change in how.changes]
    # A grade has a few values that many rows share. Any other column's values could be single rows' own.
    open_table = edition.publishes_rows_of([regrade.table])
    outcome = edition.outcome_of(regrade.table)
    matrices = tuple(
        (change.name, tuple((t.old or "no value", t.new or "no value", t.rows) for t in change.matrix))
        for change in how.changes
        if change.matrix
        and (open_table or change.name.lower() == outcome or how.columns.get(change.name) == "BOOLEAN")
    )
    says = f"Regraded {how.rows:,} of {count(how.of, 'row')} in"
    return replace(_on_table(says, regrade.table, facts=tuple(facts)), matrices=matrices)
