"""What a FROM clause offers to the rest of its SELECT."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import lineage, names, syntax
from labbook.engine.lineage import Check, Lineage, Origin, Relation
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Field(Struct, frozen=True):
    name: str
    value: Node
    lineage: Lineage
    starred: bool = True


class Join(Struct, frozen=True):
    left: "Scope"
    right: "Scope"
    kind: str
    """INNER, LEFT, SEMI and so on, or POSITIONAL."""
    conditions: tuple[Node, ...]


class Scope(Struct, frozen=True, kw_only=True):
    plain: Node
    traced: Node
    with_invalid: Node | None = None
    sources: dict[str, dict[str, Field]] = {}
    """Each alias's fields. All keys are in lower case."""
    fields: tuple[Field, ...] = ()
    """In the order of `*`, with the columns of a USING merged."""
    is_complete: bool = True
    """False if some source's columns are unknown."""
    origins: tuple[Origin, ...] = ()
    names: frozenset[str] = frozenset()
    joined: frozenset[str] = frozenset()
    joins: tuple[Join, ...] = ()
    checks: tuple[Check, ...] = ()

    def named(self, name: str) -> list[Field]:
        name = name.lower()
        return [field for field in self.fields if field.name.lower() == name]

    def resolve(self, path: Sequence[str]) -> tuple[Field, Sequence[str]] | None:
        """The column that a dotted name starts with, and the struct fields that follow it."""
        if len(path) > 1 and (field := self.sources.get(path[0].lower(), {}).get(path[1].lower())):
            return field, path[2:]
        found = self.named(path[0])
        return (found[0], path[1:]) if len(found) == 1 else None

    def lineage(self, expression: Node | list[Node]) -> Lineage:
        found = (self.resolve(node["column_names"]) for node in syntax.expressions(expression, "COLUMN_REF"))
        used = [each for each in found if each]
        if isinstance(expression, dict) and expression["class"] == "COLUMN_REF" and used and not used[0][1]:
            return used[0][0].lineage
        found_in = lineage.combined([field.lineage for field, _ in used])
        return (
            replace(found_in, has_subquery=True)
            if any(syntax.expressions(expression, "SUBQUERY"))
            else found_in
        )

    def qualified(self, expression: Node) -> Node:
        if expression["class"] == "COLUMN_REF" and (found := self.resolve(expression["column_names"])):
            return syntax.fields(found[0].value, found[1])
        result: Node = syntax.map_children(expression, self.qualified)
        return result

    def with_whole_rows(self, clauses: Node, taken: Collection[str]) -> Node:
        """A table's name as a value, written out: DuckDB would put `_row` and the hidden columns in it too.

        `taken` are names that mean something else, in lower case.
        """

        def change(node: Node) -> Node:
            path = [name.lower() for name in node.get("column_names", ())]
            if len(path) != 1 or path[0] not in self.sources or path[0] in taken or self.named(path[0]):
                return dict(syntax.map_children(node, change))
            fields = [field for field in self.sources[path[0]].values() if field.starred]
            return syntax.struct({field.name: field.value for field in fields})

        changed: Node = syntax.map_children(clauses, change)
        return changed

    def is_used_by(self, qualified: Node) -> bool:
        columns = (node["column_names"] for node in syntax.expressions(qualified, "COLUMN_REF"))
        return any(len(path) > 1 and path[0].lower() in self.sources for path in columns)

    @property
    def has_invalid_alone(self) -> bool:
        return any(origin.invalid == "alone" for origin in self.origins)

    def is_pooled(self, expression: object) -> bool:
        """Whether it reads a column for which an invalid trial has no value. Subqueries are judged by name."""
        pooled = {
            name
            for source in self.sources.values()
            for name, field in source.items()
            if field.lineage.is_pooled
        }
        paths = (node.get("column_names", ()) for node in syntax.parts(expression))
        return self.has_invalid_alone and any(name.lower() in pooled for path in paths for name in path[:2])

    def measured(self, values: Lineage) -> list[Origin]:
        """The origins that an aggregate reads; for count(*), all of them."""
        return [origin for origin in self.origins if origin.id in values.origins] or list(self.origins)


def of_columns(
    alias: str, columns: dict[str, Lineage], plain: Node, traced: Node, unstarred: Collection[str] = ()
) -> Scope:
    fields = {
        name.lower(): Field(name, syntax.column(alias, name), each, name not in unstarred)
        for name, each in columns.items()
    }
    return Scope(
        plain=plain,
        traced=traced,
        sources={alias.lower(): fields},
        fields=tuple(fields.values()),
        names=frozenset([alias.lower()]),
    )


def renamed(columns: dict[str, Lineage], aliases: Sequence[str]) -> dict[str, Lineage]:
    if len(aliases) > len(columns):
        raise RefusedError(f"{len(aliases)} column names are given for {len(columns)}: {', '.join(aliases)}.")
    return dict(
        zip(names.distinct([*aliases, *list(columns)[len(aliases) :]]), columns.values(), strict=True)
    )


def of_relation(relation: Relation, ref: Node, name: str = "") -> Scope:
    """`ref` reads the relation's plain form. Its origins get new ids, since a CTE may be used twice."""
    alias = ref["alias"]
    known = frozenset({alias.lower(), name.lower()} - {""})
    if relation.columns is None:
        return Scope(plain=ref, traced=ref, is_complete=False, names=known, checks=relation.checks)
    ids = {origin.id: lineage.new_id() for origin in relation.origins}
    origins = tuple(
        replace(
            origin, id=ids[origin.id], name=(name or alias) if origin.is_summary else origin.name or alias
        )
        for origin in relation.origins
    )
    columns = renamed(relation.columns, ref.get("column_name_alias", ()))
    plain = ref | {"column_name_alias": list(columns)}
    shown = [*columns, *lineage.hidden_names(origins)]
    traced = syntax.subquery(relation.traced, alias, shown)
    return replace(
        of_columns(alias, {column: each.renumbered(ids) for column, each in columns.items()}, plain, traced),
        with_invalid=relation.with_invalid and syntax.subquery(relation.with_invalid, alias, shown),
        origins=origins,
        names=known | {table.name.lower() for origin in origins for table in origin.tables},
        joined=relation.joined,
        checks=relation.checks,
    )


def of_join(ref: Node, left: Scope, right: Scope) -> Scope:
    kind = "POSITIONAL" if ref.get("ref_type") == "POSITIONAL" else ref["join_type"]
    is_complete = left.is_complete and right.is_complete
    using = ref.get("using_columns", [])
    if ref.get("ref_type") == "NATURAL" and is_complete:
        # Named, so that `_row` and the hidden columns take no part.
        using = [each.name for each in left.fields if each.starred and right.named(each.name)]
        if not using:
            raise RefusedError("The two sides of the NATURAL JOIN share no column. Join them with ON.")
        ref = ref | {"ref_type": "REGULAR", "using_columns": using}
    pairs = {
        name.lower(): (first[0], second[0])
        for name in using
        if (first := left.named(name)) and (second := right.named(name))
    }
    both = Scope(
        plain=ref, traced=ref, sources=left.sources | right.sources, fields=left.fields + right.fields
    )
    conditions = [syntax.fill("$1 = $2", first.value, second.value) for first, second in pairs.values()]
    conditions += map(both.qualified, syntax.conjuncts(ref.get("condition")))
    left, right = (_with_equal_units(side, both, conditions) for side in (left, right))
    left, right = _joinable(left, right, ref, conditions), _joinable(right, left, ref, conditions)
    with_invalid = ref | {
        "left": left.with_invalid or left.traced,
        "right": right.with_invalid or right.traced,
    }
    joins = (*left.joins, *right.joins, Join(left, right, kind, tuple(conditions)))
    plain = ref | {"left": left.plain, "right": right.plain}
    checks = left.checks + right.checks
    if kind in ("SEMI", "ANTI"):
        traced = ref | {"left": left.traced, "right": right.plain}
        with_invalid |= {"right": right.plain}
        return replace(
            left, plain=plain, traced=traced, with_invalid=with_invalid, joins=joins, checks=checks
        )
    merged = [
        _merged(kind, *pairs[each.name.lower()]) if each.name.lower() in pairs else each
        for each in left.fields
    ]
    return Scope(
        plain=plain,
        traced=ref | {"left": left.traced, "right": right.traced},
        with_invalid=with_invalid,
        sources=left.sources | right.sources,
        fields=(*merged, *(each for each in right.fields if each.name.lower() not in pairs)),
        is_complete=is_complete,
        origins=left.origins + right.origins,
        names=left.names | right.names,
        joined=left.joined | right.joined | left.names | right.names,
        joins=joins,
        checks=checks,
    )


def _joinable(side: Scope, other: Scope, ref: Node, conditions: list[Node]) -> Scope:
    """Invalid trials that stand alone find their partners by their own columns, and among valid rows only."""
    lateral = None if other.origins else other.plain
    if side.has_invalid_alone and (
        any(origin.carries_invalid for origin in other.origins)
        or ref.get("ref_type") in ("ASOF", "POSITIONAL")
        or side.is_pooled([conditions, lateral])
    ):
        return replace(side, with_invalid=None, origins=lineage.with_invalid_as("lost", side.origins))
    return side


def _with_equal_units(side: Scope, both: Scope, conditions: list[Node]) -> Scope:
    """After `ON runs.task = tasks.id`, either column holds the unit."""
    equal = [
        each[one]
        for each in conditions
        for one, other in (("left", "right"), ("right", "left"))
        if each["type"] == "COMPARE_EQUAL" and both.lineage(each[other]).is_unit
    ]
    marked = {
        id(field): replace(field, lineage=replace(field.lineage, is_unit=True))
        for field in both.fields
        if field.value in equal
    }
    return replace(
        side,
        fields=tuple(marked.get(id(field), field) for field in side.fields),
        sources={
            alias: {name: marked.get(id(field), field) for name, field in source.items()}
            for alias, source in side.sources.items()
        },
    )


def _merged(kind: str, left: Field, right: Field) -> Field:
    """The one column that USING leaves of two."""
    value = syntax.first_of([left.value, right.value]) if kind in ("FULL", "OUTER") else left.value
    kept = right if kind == "RIGHT" else replace(left, value=value)
    return replace(kept, lineage=replace(kept.lineage, is_unit=left.lineage.is_unit or right.lineage.is_unit))
