"""Checks on the real rows that no measured row reaches an aggregate twice in one group."""

from collections.abc import Iterator, Sequence
from functools import partial

from labbook.engine import calls, functions, syntax
from labbook.engine.grouping import Grouping
from labbook.engine.joins import (
    EXAMPLE_COLUMNS,
    EXAMPLES,
    conditions_of,
    count_of,
    described,
    how_to_allow,
    links_of,
    nameable,
)
from labbook.engine.lineage import Check, Origin
from labbook.engine.result import Dropped
from labbook.engine.scope import Field
from labbook.engine.session import PREFIX, UnboundError
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


def checks(grouping: Grouping, aggregates: Sequence[Node], allowed: frozenset[str]) -> Iterator[Check]:
    scope = grouping.scope
    if not scope.joined or allowed & scope.joined:
        return
    are_summaries = all(origin.is_summary for origin in scope.origins)
    found = {}
    for call in aggregates:
        name = syntax.function_name(call)
        if name in functions.IGNORE_REPEATS or call.get("distinct"):
            continue
        arguments = [calls.arguments(call)["x"]] if name in functions.ESTIMATORS else syntax.arguments(call)
        values = scope.lineage(arguments)
        # Summaries join freely, but an estimator would take each repeat of one value for new evidence.
        is_free = are_summaries and not any(
            each.is_reshaped for each in scope.origins if each.id in values.origins
        )
        if is_free and not (name in functions.ESTIMATORS and len(values.origins) == 1):
            continue
        condition = rows_taken(call)
        # An outcome must never repeat. Otherwise one side sets the grain, and the others are looked up.
        choices = [[origin] for origin in scope.origins if origin.id in values.outcomes]
        counts_unnested = not values.origins and any(field.lineage.is_unnested for field in scope.fields)
        if not (choices or values.is_unnested or counts_unnested):
            measured = scope.measured(values)
            if any(origin.has_outcome for origin in measured):
                # count(*) is taken to count trials.
                measured = [
                    each for each in measured if (not each.is_summary if values.origins else each.has_outcome)
                ]
            choices = [sorted(measured, key=lambda origin: not origin.has_outcome)]
        for origins in choices:
            key = (tuple(origin.id for origin in origins), condition and syntax.identity(condition))
            found[key] = partial(_refuse_repeats, grouping, origins, condition, name.removesuffix("_star"))
    yield from found.values()


def rows_taken(call: Node) -> Node | None:
    """The condition on which a row reaches an aggregate."""
    if syntax.function_name(call) != "difference":
        return call.get("filter")
    given = calls.arguments(call)
    in_an_arm = syntax.fill("$1 IN ($2, $3)", given["arm"], given["a"], given["b"])
    return syntax.all_of([call.get("filter"), in_an_arm])


def _refuse_repeats(
    grouping: Grouping, origins: list[Origin], condition: Node | None, name: str
) -> list[Dropped]:
    """Passes if the rows of any one of the origins come once in each group."""
    scope, first = grouping.scope, origins[0]
    partners = scope.joined & {origin.name.lower() for origin in scope.origins if origin is not first}
    allowing = how_to_allow(
        nameable(partners) or nameable(scope.joined - {first.name.lower()}) or nameable(scope.joined)
    )
    try:
        for origin in origins:
            if _only_looks_up(grouping, origin) or not grouping.session.rows(
                f"{_repeats(grouping, origin, condition)} LIMIT 1"
            ):
                return []
        if before := _computed_from(grouping, first):
            return _refuse_repeats(grouping, before, condition, name)
    except UnboundError:
        raise RefusedError(
            f"The join under {name}() refers to the query around it, so it cannot be checked for repeated rows. "
            f"Move it to a CTE. {allowing}"
        ) from None
    cause, advice = "a join", "Join on columns that identify a row, or aggregate the other side first."
    if scope.joined == {"unpivot"}:
        cause, advice = "UNPIVOT", "Group by the column of names that it makes, or aggregate before it."
    repeated = "a subquery" if PREFIX in first.name else first.name
    raise RefusedError(
        f"The query fans out: {cause} repeats rows of {repeated}, so {name}() would count them more than once in "
        f"one group. For example:{_examples(grouping, first, condition)}\n{advice} {allowing}"
    )


def _computed_from(grouping: Grouping, origin: Origin) -> list[Origin]:
    """A lateral summary is made anew for each row to its left, so those rows stand for its own."""
    for join in grouping.scope.joins:
        if origin.is_summary and join.right.origins == (origin,):
            try:
                grouping.session.columns(syntax.select([syntax.STAR], join.right.plain))
            except UnboundError:
                return list(join.left.origins)
    return []


def _only_looks_up(grouping: Grouping, origin: Origin) -> bool:
    """Whether no join gives a row of the origin two partners. Two counts show it, with no table of row ids."""
    scope, session = grouping.scope, grouping.session
    joins = [
        (join, side, other)
        for join in scope.joins
        for side, other in ((join.left, join.right), (join.right, join.left))
        if any(each is origin for each in side.origins) and join.kind not in ("SEMI", "ANTI")
    ]
    if not joins or joins[0][1].joined:
        return False
    for join, side, other in joins:
        conditions = conditions_of(scope, join, grouping.where)
        counts = (
            session.rows(session.sql(count_of(side, kind, other, conditions))) for kind in ("INNER", "SEMI")
        )
        try:
            if not conditions or next(counts) != next(counts):
                return False
        except UnboundError:
            return False
    return True


def _repeats(grouping: Grouping, origin: Origin, condition: Node | None, shown: Sequence[Field] = ()) -> str:
    columns = {f"c{i}": field.value for i, field in enumerate(shown)}
    rows = grouping.rows({"id": origin.hidden("row"), **columns}, condition)
    aggregates = ", ".join(["count(*) AS times", *(f"min({name}) AS {name}" for name in columns)])
    totals = grouping.totals(rows, aggregates, ["id"])
    return f"SELECT {', '.join(['times', 'id', *columns])} FROM ({totals}) WHERE times > 1 AND id IS NOT NULL"


def _examples(grouping: Grouping, origin: Origin, condition: Node | None) -> str:
    """Repeated rows, each with the columns that it is joined on first."""
    scope, filters = grouping.scope, syntax.conjuncts(grouping.where)
    links = [each for join in scope.joins for each in links_of(join, [*join.conditions, *filters])]
    keys = list(syntax.expressions(links, "COLUMN_REF"))
    fields = [field for source in scope.sources.values() for field in source.values()]
    own = [field for field in fields if field.lineage.origins == {origin.id}]
    shown = sorted(own, key=lambda field: field.value not in keys)[:EXAMPLE_COLUMNS]
    repeats = _repeats(grouping, origin, condition, shown)
    rows = grouping.session.rows(
        f"SELECT DISTINCT * FROM ({repeats}) ORDER BY times DESC, id LIMIT {EXAMPLES}"
    )
    return "".join(
        f"\n  row {row} {described(shown, values)} is counted {times} times" for times, row, *values in rows
    )
