"""Finds a table's contests. Those here show in the ledger's structure; `clashes` finds those in the rows."""

from collections.abc import Iterator
from itertools import pairwise

from labbook.engine.quoting import spelled
from labbook.errors import RefusedError
from labbook.ledger.record import WITHDRAWING
from labbook.readers import combine_columns
from labbook.tables.clashes import find_clashes
from labbook.tables.contests import Contest, between, linking, setting
from labbook.tables.stored import Columns
from labbook.tables.table import Table


def find_contests(table: Table, *, unsigned: bool = False) -> tuple[Contest, ...]:
    """Each entry is checked before it is signed, so rows need another look only where branches have met."""
    unreadable = unresolvable(table)
    found = [*unreadable, *_contested_withdrawals(table), *rival_updates(table), *_replacements(table)]
    found += _stranded_updates(table)
    if not unreadable and table.log.batches and (unsigned or _has_merged(table)):
        found += find_clashes(table)
    first = {contest.entries: contest for contest in reversed(found)}
    return tuple(c for c in found if first[c.entries] is c or c.kind == "rules")


def unresolvable(table: Table) -> list[Contest]:
    """The contests that leave a table without rules or columns to go by."""
    return [*rival_rules(table), *_rival_types(table)]


def rival_rules(table: Table) -> Iterator[Contest]:
    if len(table.rival_rules) < 2:
        return
    stated = [rules.stated() for rules in table.rival_rules]
    names = dict.fromkeys(name for rules in stated for name in rules)
    differing = [name for name in names if len({rules.get(name) for rules in stated}) > 1]
    entries = tuple(table.rival_rules.values())
    yield Contest(
        table=table.name,
        kind="rules",
        entries=entries,
        problem=f"{' and '.join(table.names(entries))} give it different rules.",
        commands=tuple(setting(table.name, {n: rules.get(n, "") for n in differing}) for rules in stated),
    )


def _rival_types(table: Table) -> Iterator[Contest]:
    try:
        _ = table.columns_in_force
        return
    except RefusedError:
        pass
    log = table.log
    brought = [(act.entry, table.schema(act.effect.schema)) for act in log.counting]
    brought += [(act.entry, table.regraded_columns(act)) for act in table.regrades if act.counts]
    # For each column, the groups of entries whose types agree.
    sides: dict[str, list[tuple[Columns, list[str]]]] = {}
    for entry, columns in brought:
        for name, kind in columns.items():
            groups = sides.setdefault(name.lower(), [])
            for combined, entries in groups:
                try:
                    combined.update(combine_columns(combined, {name: kind}))
                except RefusedError:
                    continue
                entries.append(entry)
                break
            else:
                groups.append(({name: kind}, [entry]))
    for name, groups in sides.items():
        if len(groups) > 1:
            firsts = [entries[0] for _, entries in groups]
            types = " and ".join(kind for combined, _ in groups for kind in combined.values())
            column = spelled(name, groups[0][0])
            losers = ([e for other in groups if other is not kept for e in other[1]] for kept in groups)
            yield Contest(
                table=table.name,
                kind="types",
                entries=tuple(firsts),
                problem=f"{' and '.join(table.names(firsts))} give column {column} the types {types}.",
                commands=tuple(linking(table, "supersedes", entries) for entries in losers),
            )


def _contested_withdrawals(table: Table) -> Iterator[Contest]:
    acts = table.log.acts() if table.log.rulings else ()
    for entry in dict.fromkeys(act.entry for act in acts if act.standing == "contested"):
        yield Contest(
            table=table.name,
            kind="withdrawal",
            entries=(entry,),
            problem=f"One branch withdrew {table.state.name(entry)} and another reinstated it.",
            commands=(linking(table, "overturns", [entry]), linking(table, "reinstates", [entry])),
        )


def rival_updates(table: Table) -> Iterator[Contest]:
    precedes, log = table.state.graph.precedes, table.log
    updates: dict[str, list[str]] = {}
    for act in log.updates:
        if act.counts:
            updates.setdefault(log.file_of(act.entry), []).append(act.entry)
    for file, entries in updates.items():
        if rivals := next((pair for pair in pairwise(entries) if not precedes(*pair)), None):
            losers = (
                [e for e in entries if e != kept and not (precedes(e, kept) or precedes(kept, e))]
                for kept in rivals
            )
            yield Contest(
                table=table.name,
                kind="updates",
                entries=rivals,
                problem=f"{' and '.join(table.names(rivals))} each update {table.state.name(file)}.",
                commands=tuple(linking(table, "supersedes", entries) for entries in losers),
            )


def _replacements(table: Table) -> Iterator[Contest]:
    """Rows that were recorded in place of others never count beside them, however much they differ."""
    log, state = table.log, table.state
    if not log.rulings:
        return
    counts = {act.entry: act.counts for act in log.batches}
    replaced_by: dict[str, str] = {}
    for entry in filter(counts.get, counts):
        pending, seen = [entry], set()
        while pending:
            for link in state.records[pending.pop()].links:
                target = link.target
                if link.type not in WITHDRAWING or link.keep_data or target not in counts or target in seen:
                    continue
                seen.add(target)
                pending.append(target)
                rival = replaced_by.setdefault(target, entry)
                if rival != entry and not state.graph.precedes(rival, entry):
                    yield between(table, "replacement", (rival, entry), f"each replace {state.name(target)}")
                if counts[target]:
                    problem = f"both count, though {state.name(entry)} replaced {state.name(target)}"
                    yield between(table, "replacement", (target, entry), problem)


def _stranded_updates(table: Table) -> Iterator[Contest]:
    """An update holds only a difference, so without its file it would pass for a whole run."""
    for act in table.log.batches if table.log.rulings else ():
        if not act.counts and not act.effect.updates and act.entry in table.log.files_in_force:
            updates = table.log.updates_of([act.entry])
            yield Contest(
                table=table.name,
                kind="stranded",
                entries=(act.entry,),
                problem=f"The rows of {table.state.name(act.entry)} are withdrawn, but not its updates: "
                f"{', '.join(table.names(updates))}.",
                commands=(linking(table, "supersedes", updates),),
            )


def _has_merged(table: Table) -> bool:
    """Setting a revoked key's entries aside is, like a merge, a change that no signer checked."""
    log, graph = table.log, table.state.graph
    if table.state.set_aside or graph.is_one_line:
        return bool(table.state.set_aside)
    entries = {act.entry for act in log.acts()}
    entries |= {source for target in entries & log.rulings.keys() for source in log.rulings[target]}
    return not all(graph.precedes(*pair) for pair in pairwise(sorted(entries, key=graph.position)))
