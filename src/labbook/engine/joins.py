"""The join check, on the real rows: no pairing by position, and no measured row counted twice."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from labbook.engine import functions, syntax
from labbook.engine.grouping import Grouping
from labbook.engine.lineage import Check, Origin
from labbook.engine.result import Dropped
from labbook.engine.scope import Field, Join, Scope
from labbook.engine.session import PREFIX, Session, UnboundError
from labbook.engine.syntax import Node
from labbook.errors import RefusedError

EXAMPLES = 3
EXAMPLE_COLUMNS = 4


def of_joins(session: Session, scope: Scope, where: Node | None, allowed: frozenset[str]) -> Iterator[Check]:
    filters = [each for each in syntax.conjuncts(where) if not any(syntax.expressions(each, "SUBQUERY"))]
    for join in scope.joins:
        others = scope.sources.keys() - join.left.sources.keys() - join.right.sources.keys()
        conditions = [*join.conditions, *(each for each in filters if not _aliases(each) & others)]
        if not allowed & (join.left.names | join.right.names):
            yield partial(_refuse_positional, session, join, conditions)
        if join.kind not in ("SEMI", "ANTI", "POSITIONAL"):
            yield partial(_dropped, session, join, conditions)


def of_aggregates(grouping: Grouping, aggregates: Sequence[Node], allowed: frozenset[str]) -> Iterator[Check]:
    scope = grouping.scope
    if not scope.joined or allowed & scope.joined or all(origin.is_summary for origin in scope.origins):
        return
    checks = {}
    for call in aggregates:
        name = syntax.function_name(call)
        if name in functions.IGNORE_REPEATS or call.get("distinct"):
            continue
        arguments = syntax.arguments(call)
        values = scope.lineage(arguments[:1] if name in functions.ESTIMATORS else arguments)
        condition = rows_taken(call)
        # An outcome must never repeat. Otherwise one side sets the grain, and the others are looked up.
        choices = [[origin] for origin in scope.origins if origin.id in values.outcomes]
        counts_unnested = not values.origins and any(field.lineage.is_unnested for field in scope.fields)
        if not (choices or values.is_unnested or counts_unnested):
            measured = scope.measured(values)
            if any(origin.has_outcome for origin in measured):
                measured = [origin for origin in measured if not origin.is_summary]
            choices = [sorted(measured, key=lambda origin: not origin.has_outcome)]
        for origins in choices:
            key = (tuple(origin.id for origin in origins), condition and syntax.identity(condition))
            checks[key] = partial(_refuse_repeats, grouping, origins, condition, name.removesuffix("_star"))
    yield from checks.values()


def rows_taken(call: Node) -> Node | None:
    """The condition on which a row reaches an aggregate."""
    arguments = syntax.arguments(call)
    has_arms = syntax.function_name(call) == "difference" and len(arguments) >= 4
    return syntax.all_of(
        [call.get("filter"), syntax.fill("$1 IN ($2, $3)", *arguments[1:4]) if has_arms else None]
    )


def _aliases(qualified: Node) -> set[str]:
    return {node["column_names"][0].lower() for node in syntax.expressions(qualified, "COLUMN_REF")}


def _links(join: Join, conditions: Sequence[Node]) -> list[Node]:
    return [each for each in conditions if join.left.is_used_by(each) and join.right.is_used_by(each)]


def _is_equality(condition: Node) -> bool:
    return condition["type"] in ("COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM")


def _label(scope: Scope) -> str:
    names = [origin.name for origin in scope.origins if origin.name and PREFIX not in origin.name]
    return " and ".join(dict.fromkeys(names or sorted(_nameable(scope.names)))) or "a subquery"


def _nameable(names: frozenset[str]) -> list[str]:
    return sorted(name for name in names if PREFIX not in name)


def _allowing(names: Sequence[str]) -> str:
    return f"If it is meant, add `allow_joins: [{names[-1]}]` to the finding's front matter." if names else ""


def _described(fields: Sequence[Field], values: Sequence[Any]) -> str:
    return (
        "("
        + ", ".join(f"{field.name}={_cell(value)}" for field, value in zip(fields, values, strict=True))
        + ")"
    )


def _cell(value: Any) -> str:
    text = "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else text[:59] + "…"


def _refuse_positional(session: Session, join: Join, conditions: Sequence[Node]) -> list[Dropped]:
    links = list(filter(_is_equality, _links(join, conditions)))
    numberings = [each for side in (join.left, join.right) for each in side.lineage(links).numberings]
    if join.kind != "POSITIONAL" and not any(is_arbitrary() for is_arbitrary in numberings):
        return []
    how = (
        "POSITIONAL JOIN"
        if join.kind == "POSITIONAL"
        else "a row_number() whose ORDER BY is missing or has ties"
    )
    raise RefusedError(
        f"The join of {_label(join.left)} to {_label(join.right)} is positional: {how} pairs rows by the order in "
        f"which they happen to be stored.{_mismatches(session, join, links)}\n"
        f"Join on columns that identify a row. {_allowing(_nameable(join.right.names))}"
    )


def _mismatches(session: Session, join: Join, links: list[Node]) -> str:
    """Example pairs, those first whose columns of the same name disagree."""
    shared = [
        (field, others[0])
        for field in join.left.fields
        if (others := join.right.named(field.name)) and not field.lineage.numberings
    ][:EXAMPLE_COLUMNS]
    sides = [
        [pair[side] for pair in shared] or each.fields[:2]
        for side, each in enumerate((join.left, join.right))
    ]
    source = syntax.cross_join(join.left.plain, join.right.plain)
    if join.kind == "POSITIONAL":
        source |= {"ref_type": "POSITIONAL"}
    query = syntax.select([field.value for side in sides for field in side], source, syntax.all_of(links))
    try:
        rows = session.rows(f"{session.sql(query)} LIMIT 1000")
    except UnboundError:
        return ""
    width = len(sides[0])
    lines = [
        f"\n  {_described(sides[0], row[:width])} is paired with {_described(sides[1], row[width:])}"
        for row in sorted(rows, key=lambda row: row[:width] == row[width:])[:EXAMPLES]
    ]
    return " For example:" + "".join(lines) if lines else ""


def _refuse_repeats(
    grouping: Grouping, origins: list[Origin], condition: Node | None, name: str
) -> list[Dropped]:
    """Passes if the rows of any one of the origins come once in each group."""
    scope, first = grouping.scope, origins[0]
    partners = scope.joined & {origin.name.lower() for origin in scope.origins if origin is not first}
    allowing = _allowing(
        _nameable(partners) or _nameable(scope.joined - {first.name.lower()}) or _nameable(scope.joined)
    )
    try:
        if not all(
            grouping.session.rows(f"{_repeats(grouping, each, condition)} LIMIT 1") for each in origins
        ):
            return []
    except UnboundError:
        raise RefusedError(
            f"The join under {name}() refers to the query around it, so it cannot be checked for repeated rows. "
            f"Move it to a CTE. {allowing}"
        ) from None
    raise RefusedError(
        f"The query fans out: a join repeats rows of {first.name if PREFIX not in first.name else 'a subquery'}, so "
        f"{name}() would count them more than once in one group. For example:{_examples(grouping, first, condition)}\n"
        f"Join on columns that identify a row, or aggregate the other side first. {allowing}"
    )


def _repeats(grouping: Grouping, origin: Origin, condition: Node | None, shown: Sequence[Field] = ()) -> str:
    columns = {f"c{i}": field.value for i, field in enumerate(shown)}
    rows = grouping.rows({"id": origin.hidden("row"), **columns}, condition)
    aggregates = ", ".join(["count(*) AS times", *(f"min({name}) AS {name}" for name in columns)])
    totals = grouping.totals(rows, aggregates, ["id"])
    return f"SELECT {', '.join(['times', 'id', *columns])} FROM ({totals}) WHERE times > 1 AND id IS NOT NULL"


def _examples(grouping: Grouping, origin: Origin, condition: Node | None) -> str:
    """Repeated rows, each with the columns that it is joined on first."""
    scope, filters = grouping.scope, syntax.conjuncts(grouping.where)
    links = [each for join in scope.joins for each in _links(join, [*join.conditions, *filters])]
    keys = list(syntax.expressions(links, "COLUMN_REF"))
    fields = [field for source in scope.sources.values() for field in source.values()]
    own = [field for field in fields if field.lineage.origins == {origin.id}]
    shown = sorted(own, key=lambda field: field.value not in keys)[:EXAMPLE_COLUMNS]
    repeats = _repeats(grouping, origin, condition, shown)
    rows = grouping.session.rows(
        f"SELECT DISTINCT * FROM ({repeats}) ORDER BY times DESC, id LIMIT {EXAMPLES}"
    )
    return "".join(
        f"\n  row {row} {_described(shown, values)} is counted {times} times" for times, row, *values in rows
    )


def _dropped(session: Session, join: Join, conditions: Sequence[Node]) -> Iterator[Dropped]:
    links = _links(join, conditions)
    tables = [
        {table.name for origin in side.origins for table in origin.tables} for side in (join.left, join.right)
    ]
    is_self_join = bool(tables[0] & tables[1])
    keys = list(filter(_is_equality, links))
    if not keys and not is_self_join:
        keys = _links(join, join.conditions)
    for side, other, kept_by in ((join.left, join.right, "LEFT"), (join.right, join.left, "RIGHT")):
        # An outer join says that this side is only looked up, which measured rows rarely are.
        is_lookup = join.kind != "INNER" and not any(origin.has_outcome for origin in side.origins)
        if not keys or is_lookup or join.kind in (kept_by, "FULL", "OUTER"):
            continue
        if all(origin.is_summary or not origin.tables for origin in side.origins):
            continue
        own, theirs = (
            [each for each in conditions if each not in links and s.is_used_by(each)] for s in (side, other)
        )
        # A filter on the other table is the user's choice of rows, but in a self-join it says what the other side is.
        matches = syntax.select(
            [syntax.NULL], other.plain, syntax.all_of(keys + theirs if is_self_join else keys)
        )
        exists = syntax.parse_expression("EXISTS (SELECT 1)") | {"subquery": {"node": matches}}
        query = syntax.select(
            [syntax.fill("count(*)")], side.plain, syntax.all_of([*own, syntax.fill("NOT $1", exists)])
        )
        try:
            [(count,)] = session.rows(session.sql(query))
        except UnboundError:  # a lateral join, whose sides have no rows of their own
            continue
        if count:
            yield Dropped(_label(side), _label(other), count)
