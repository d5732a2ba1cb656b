"""Rules as users give them, checked against a table's columns."""

from collections.abc import Sequence
from typing import TypedDict

from msgspec.structs import replace

from labbook import engine
from labbook.arguments import several
from labbook.engine.quoting import spelled
from labbook.errors import RefusedError
from labbook.ledger.effects import Rules
from labbook.tables.accounts import Ruled
from labbook.tables.contests import refuse_contests
from labbook.tables.disagreements import rival_rules
from labbook.tables.patches import invalid_sql
from labbook.tables.scans import OWN_PREFIX
from labbook.tables.staging import Staging
from labbook.tables.stored import Columns, TableRules
from labbook.tables.table import Table

Names = str | Sequence[str]


class RuleOptions(TypedDict, total=False):
    """None leaves a rule as it is, and an empty one removes it."""

    key: Names | None
    outcome: str | None
    invalid_when: str | None
    unit: str | None


def stage_rules(draft: Staging, table: Table, given: RuleOptions) -> Ruled:
    """Whether the rows fit the new rules is checked when the entry is signed, as for any correction."""
    rivals = [changed(rules, given) for rules in table.rival_rules] or [changed(TableRules(), given)]
    if not all(same_rules(rivals[0], other) for other in rivals[1:]):
        refuse_contests(tuple(rival_rules(table)))
    rules = checked(table, rivals[-1], table.columns_ever)
    if len(rivals) == 1 and same_rules(rules, table.rules):
        raise RefusedError(
            f"That would change nothing: table {table.name} has {table.rules}. Give --key, --outcome, "
            "--invalid-when or --unit a new value, or '' to remove it."
        )
    draft.effects.append(Rules(table=table.name, details=draft.put_json(rules)))
    return Ruled(table=table.name, rules=rules, before=tuple(table.rival_rules))


def column_names(given: Names) -> tuple[str, ...]:
    """From a list, or from "a,b"."""
    names = map(str.strip, given.split(",")) if isinstance(given, str) else map(str, several(given))
    return tuple({name.lower(): name for name in names if name}.values())


def changed(rules: TableRules, given: RuleOptions) -> TableRules:
    if (key := given.get("key")) is not None:
        rules = replace(rules, key=column_names(key))
    for name in ("outcome", "invalid_when", "unit"):
        if (value := given.get(name)) is not None:
            if not isinstance(value, str):
                raise RefusedError(f"{name} must be text, not {value!r}.")
            rules = replace(rules, **{name: value.strip() or None})
    return rules


def same_rules(one: TableRules, other: TableRules) -> bool:
    """Whatever the case of names, the order of the key and the layout of the condition."""

    def names(rules: TableRules) -> object:
        return sorted(map(str.lower, rules.key)), (rules.outcome or "").lower(), (rules.unit or "").lower()

    if names(one) != names(other) or bool(one.invalid_when) != bool(other.invalid_when):
        return False
    first, second = one.invalid_when or "", other.invalid_when or ""
    return first == second or engine.fingerprint(first) == engine.fingerprint(second)


def checked(table: Table, rules: TableRules, columns: Columns) -> TableRules:
    """The rules with each column spelled as the table does."""
    invalid_sql(table.store, rules.invalid_when, columns)
    return replace(
        rules,
        key=tuple(known_column("--key", name, columns) for name in rules.key),
        outcome=rules.outcome and known_column("--outcome", rules.outcome, columns),
        unit=rules.unit and known_column("--unit", rules.unit, columns),
    )


def check_names(columns: Columns) -> None:
    if taken := [name for name in columns if name.lower().startswith(OWN_PREFIX)]:
        raise RefusedError(f"labbook keeps names that start with {OWN_PREFIX} for itself. Rename {taken[0]}.")


def known_column(option: str, name: str, columns: Columns) -> str:
    if found := spelled(name, columns):
        return found
    shown = ", ".join(list(columns)[:40]) + ", ..." * (len(columns) > 40)
    raise RefusedError(f"{option} {name} names no column. There are: {shown}.")
