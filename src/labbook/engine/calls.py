"""A call of an estimator: its arguments, and the unit that it is to cluster on."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from labbook.engine import functions, syntax
from labbook.engine.grouping import Grouping, aggregates_in
from labbook.engine.lineage import Lineage
from labbook.engine.quoting import literal
from labbook.engine.scope import Scope
from labbook.engine.session import Session, UnboundError, refusal
from labbook.engine.syntax import Node
from labbook.errors import RefusedError

# The positional arguments, the options besides level and cluster, and an example.
_SIGNATURES = {
    "rate": (("x",), ("method", "weight"), "rate(passed)"),
    "average": (("x",), ("method", "weight"), "average(score)"),
    "percentile": (("x", "q"), ("weight",), "percentile(latency, 0.5)"),
    "difference": (("x", "arm", "a", "b"), ("pair", "weight"), "difference(passed, model, 'a', 'b')"),
    "pass_at": (("x", "k", "task"), (), "pass_at(passed, 3, task_id)"),
    "pass_all": (("x", "k", "task"), (), "pass_all(passed, 3, task_id)"),
}
_SETTINGS = {"level": float, "q": float, "k": float, "method": str, "weight": str}
# Of two units as text. One table may hold 7 where another holds 7.0.
_DIFFER = "$1 <> $2 AND $1 <> $2 || '.0' AND $2 <> $1 || '.0'"
_NUMBERS = (
    r'(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|BIGNUM|JSON|VARIANT|"NULL")'
)


class Call(Struct, frozen=True, kw_only=True):
    name: str
    x: Node
    lineage: Lineage
    settings: dict[str, Any]
    """The constant arguments, as labbook.stats takes them."""
    keyed_settings: dict[str, str]
    """Those that differ from group to group, each with the name of the key that holds it."""
    condition: Node | None
    """Which rows it takes: its FILTER, and for a difference the two arms."""
    arm: Node | None
    """0 for a and 1 for b."""
    unit: Node | None
    unit_name: str
    cluster: Node | None
    """A unit besides the `pair` or `task` that the call gave, which must not hold several of those."""
    pairs: bool | None
    """None to pair if the arms have the same units."""

    def settings_with(self, keyed: Sequence[float | None]) -> dict[str, Any]:
        pairs = zip(self.keyed_settings, keyed, strict=True)
        return self.settings | {key: _number(self.name, key, value) for key, value in pairs}


def read(node: Node, grouping: Grouping) -> Call:
    name, scope, session = syntax.function_name(node), grouping.scope, grouping.session
    given = arguments(node)
    keyed = {
        key: grouping.key_names[grouping.positions[syntax.identity(value)]]
        for key, value in given.items()
        if _SETTINGS.get(key) is float and syntax.identity(value) in grouping.positions
    }
    lineage = scope.lineage(given["x"])
    own = given.get("pair") or given.get("task")
    if own == syntax.NULL:
        own = None
    if "cluster" in given:
        cluster = None if given["cluster"] == syntax.NULL else given["cluster"]
        cluster_name = _shown(cluster) if cluster else ""
    else:
        cluster, cluster_name = _traced_unit(name, scope, lineage, may_be_lost=own is not None)
    if name.startswith("pass_") and not (own or cluster):
        raise RefusedError(f"{name}() needs the column that names a task, as in {_SIGNATURES[name][2]}.")
    arm = None
    if name == "difference":
        if given["a"] == given["b"]:
            raise RefusedError("difference() was given the same arm twice.")
        arm = syntax.fill(
            "CASE WHEN $1 = $2 THEN 0 WHEN $1 = $3 THEN 1 END", given["arm"], given["a"], given["b"]
        )
    is_same = own is None or own == cluster or ("cluster" not in given and scope.lineage(own).is_unit)
    return Call(
        name=name,
        x=_as_number(name, given["x"]),
        lineage=lineage,
        settings={
            key: _constant(name, key, value, session)
            for key, value in given.items()
            if key in _SETTINGS.keys() - keyed
        },
        keyed_settings=keyed,
        condition=syntax.all_of([node.get("filter"), arm and syntax.fill("$1 IS NOT NULL", arm)]),
        arm=arm,
        unit=own or cluster,
        unit_name=_shown(own) if own else cluster_name,
        cluster=None if is_same else cluster,
        pairs=own is not None if "pair" in given else None,
    )


def arguments(node: Node) -> dict[str, Node]:
    """Each under its name, whether it was given by name or by position."""
    name = syntax.function_name(node)
    positional, options, example = _SIGNATURES[name]
    options = ("level", "cluster", *options)
    if node.get("distinct") or node.get("order_bys", {}).get("orders") or node.get("export_state"):
        raise RefusedError(f"{name}() takes no DISTINCT or ORDER BY.")
    inner = syntax.without(node, "class", "function_name")
    if (
        aggregates_in(inner)
        or any(syntax.expressions(inner, "WINDOW", "STAR"))
        or any(
            syntax.function_name(each) in functions.UNNESTS for each in syntax.expressions(inner, "FUNCTION")
        )
    ):
        raise RefusedError(
            f"{name}() cannot hold an aggregate, a window, unnest or *. Compute that in a CTE first."
        )
    values = [each["expression"] for each in node.get("arguments", ()) if not each.get("name")]
    given = dict(zip(positional, values, strict=False))
    for each in node.get("arguments", ()):
        if key := each.get("name", "").lower():
            if key in given or key not in (*options, *positional):
                problem = f"was given {key} twice" if key in given else f"has no option {key}"
                raise RefusedError(f"{name}() {problem}. Its options are {', '.join(options)}.")
            given[key] = syntax.without(each["expression"], "alias")
    if len(values) > len(positional) or set(positional) - {"task"} - given.keys():
        raise RefusedError(f"{name}() is called as {example}, with any options by name: level := 0.9.")
    return given


def _constant(name: str, key: str, value: Node, session: Session) -> float | str:
    kind = _SETTINGS[key]
    written = value.get("literal", {})
    if kind is str:
        if written.get("kind") != "STRING":
            raise RefusedError(f"In {name}(), {key} must be text in single quotes, the same for every row.")
        return str(written.get("text", ""))
    if written.get("kind") in ("INTEGER", "NUMERIC"):
        return _number(name, key, float(written["text"]))
    try:
        [(number,)] = session.rows(session.sql(syntax.select([syntax.fill("($1 * 1)::DOUBLE", value)])))
    except UnboundError:
        number = None
    return _number(name, key, number)


def _number(name: str, key: str, number: float | None) -> float:
    if number is None:
        raise RefusedError(
            f"In {name}(), {key} must be a number that is the same for every row, or is in GROUP BY."
        )
    return int(number) if key == "k" and number.is_integer() else number


def _as_number(name: str, x: Node) -> Node:
    message = literal(refusal(f"{name}() takes booleans or numbers, and was given "))
    takes_passes = name in ("rate", "pass_at", "pass_all")
    example = "grade = 'C'" if takes_passes else "rtrim(share, '%')::DOUBLE"
    advice = literal(f". {'Compare' if takes_passes else 'Cast'} it, as in {example}.")
    checked = (
        "CASE WHEN typeof($1) = 'BOOLEAN' THEN $1::DOUBLE "
        f"WHEN regexp_full_match(typeof($1), {literal(_NUMBERS)}) THEN nullif($1::DOUBLE, 'NaN'::DOUBLE) "
        f"ELSE error({message} || typeof($1) || {advice}) END"
    )
    return syntax.fill(checked, x)


def _shown(value: Node) -> str:
    return str(value["column_names"][-1]) if value["class"] == "COLUMN_REF" else "unit"


def _traced_unit(name: str, scope: Scope, lineage: Lineage, may_be_lost: bool) -> tuple[Node | None, str]:
    """The unit of what is measured or, if that has none, of what it is joined to."""
    measured = [origin for origin in scope.measured(lineage) if origin.unit]
    traced = [origin for origin in measured or scope.origins if origin.unit_is_traced]
    advice = (
        f"Say which column is the unit, {name}(…, cluster := COLUMN), or that there is none, cluster := NULL."
    )
    if not traced:
        if measured and not may_be_lost:
            raise RefusedError(
                f"Rows that share {measured[0].unit} are not independent, and that column cannot be traced as far "
                f"as {name}(). {advice}"
            )
        return None, ""
    unit = traced[0].hidden("unit")
    conflict = literal(refusal(f"{name}() is given rows that belong to two different units. {advice}"))
    for other in traced[1:]:
        texts = (syntax.fill("$1::VARCHAR", each) for each in (unit, other.hidden("unit")))
        unit = syntax.fill(f"CASE WHEN {_DIFFER} THEN error({conflict}) ELSE coalesce($1, $2) END", *texts)
    return unit, traced[0].unit or "unit"
