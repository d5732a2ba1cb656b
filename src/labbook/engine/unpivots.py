"""UNPIVOT. Its values make new rows, and each column that it keeps comes once for every value."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from labbook.engine import lineage, syntax
from labbook.engine.lineage import Origin, Relation
from labbook.engine.scope import Scope
from labbook.engine.session import PREFIX, Session
from labbook.engine.syntax import Node


def traced(session: Session, relation: Relation, ref: Node, source: Scope) -> Relation:
    """`relation` is the UNPIVOT `ref` as a summary. This adds the rows behind it, so that their repeats show."""
    pivot = ref["pivots"][0]
    stars = syntax.expressions(pivot, "STAR")
    if not relation.columns or any(star.keys() & {"replace_list", "rename_list"} for star in stars):
        return relation
    [own] = relation.origins
    entries = [each for entry in pivot["entries"] for each in _written_out(session, entry, source)]
    rows = syntax.without(ref, "alias", "column_name_alias") | {"pivots": [pivot | {"entries": entries}]}
    names = session.columns(syntax.select([syntax.STAR], rows))
    kept = len(names) - len(pivot["unpivot_names"]) - len(ref["unpivot_names"])
    columns = relation.columns | {
        shown: fields[0].lineage
        for shown, name in zip(relation.columns, names[:kept], strict=False)
        if len(fields := source.named(name)) == 1
    }

    values = source.lineage([entry["star_expr"] for entry in entries])
    holders = [origin for origin in source.origins if origin.id in values.origins]
    labels = [entry["alias"] for entry in entries if entry.get("alias")]
    # Where its row and its name tell a value apart, it is the same one however often a join brought the row.
    value_id = (
        syntax.fill("$1::VARCHAR || ' ' || $2", holders[0].hidden("row"), syntax.column(names[kept]))
        if len(holders) == 1 and not values.is_unnested and len(set(labels)) == len(labels)
        else syntax.fill("row_number() OVER ()")
    )
    unit = next((name for name in names[:kept] if any(f.lineage.is_unit for f in source.named(name))), None)
    hidden = [value_id, syntax.column(unit) if unit else syntax.NULL, *[syntax.constant(True)] * 2]
    items = [
        *map(syntax.aliased, map(syntax.column, names), relation.columns),
        *map(syntax.aliased, hidden, lineage.hidden_names([own])),
        *map(syntax.column, lineage.hidden_names(source.origins)),
    ]
    with_hidden = syntax.select([syntax.STAR], rows | {"source": source.traced})
    return replace(
        relation,
        traced=syntax.select(items, syntax.subquery(with_hidden, f"{PREFIX}rows")),
        columns=columns,
        origins=(_reshaped(own, holders), *(_reshaped(each, [each]) for each in source.origins)),
        joined=source.joined | {"unpivot"},
    )


def _reshaped(origin: Origin, behind: Sequence[Origin]) -> Origin:
    """As a summary, so that count(*) counts values and not trials."""
    must_not_repeat = any(each.must_not_repeat for each in behind)
    return replace(origin, is_summary=True, is_reshaped=must_not_repeat, has_outcome=False, invalid="lost")


def _written_out(session: Session, entry: Node, source: Scope) -> Iterator[Node]:
    """An entry for each column of a `*` or COLUMNS(), which would pick up the hidden columns too."""
    stars = list(syntax.expressions(entry, "STAR"))
    if not stars:
        yield entry
        return
    for name in session.columns(syntax.select([syntax.without(stars[0], "alias")], source.plain)):
        yield _with_column(entry, syntax.column(name))


def _with_column(entry: Node, column: Node) -> Node:
    def change(node: Node) -> Node:
        return column if node["class"] == "STAR" else dict(syntax.map_children(node, change))

    return dict(syntax.map_children(entry, change))
