"""UNION, INTERSECT and EXCEPT. Only UNION ALL keeps rows as they are, and so can be traced."""

from collections.abc import Sequence

from msgspec.structs import replace

from labbook.engine import lineage, syntax
from labbook.engine.lineage import Lineage, Origin, Relation
from labbook.engine.session import PREFIX
from labbook.engine.syntax import Node


def keeps_rows(node: Node) -> bool:
    return bool(node["setop_type"].startswith("UNION") and node.get("setop_all", True))


def combine(node: Node, branches: Sequence[Relation]) -> Relation:
    """`node` has no ORDER BY or LIMIT."""
    query = node | {"children": [branch.query for branch in branches]}
    checks = tuple(check for branch in branches for check in branch.checks)
    if any(branch.columns is None for branch in branches):
        return lineage.untraced(query, None, checks=checks)
    columns = _columns([branch.columns or {} for branch in branches], node["setop_type"] == "UNION_BY_NAME")
    behind = [origin for branch in branches for origin in branch.origins]
    if not keeps_rows(node) or all(origin.is_summary for origin in behind):
        return lineage.untraced(query, columns, behind, checks, not lineage.holds_outcome(columns))

    # Each branch is known by the origin that matters most in it.
    leads = [
        min(
            branch.origins,
            key=lambda each: (not each.has_outcome, not each.unit, each.is_summary),
            default=None,
        )
        for branch in branches
    ]
    known = [lead for lead in leads if lead]
    measured = [each for pair in zip(branches, leads, strict=True) for each in _measured(*pair)]
    origin = Origin(
        id=lineage.new_id(),
        name=" and ".join(dict.fromkeys(lead.name for lead in known if lead.name)),
        tables=tuple({table.name: table for each in measured for table in each.tables}.values()),
        has_outcome=any(lead.has_outcome for lead in known),
        unit=next((each.unit for each in behind if each.unit), None),
        unit_is_traced=all(lead and lead.unit_is_traced and lead.unit == known[0].unit for lead in leads),
        has_stored_ids=all(lead.has_stored_ids for lead in known),
        invalid="among" if _keeps_invalid(measured, behind) else "lost",
    )
    shown = [syntax.column(name) for name in [*columns, *lineage.hidden_names([origin])]]

    def united(forms: Sequence[Node]) -> Node:
        children = [
            _traced(form, branches[number], leads[number], origin, number)
            for number, form in enumerate(forms)
        ]
        return syntax.select(shown, syntax.subquery(node | {"children": children}, f"{PREFIX}rows"))

    tables = [table.name.lower() for lead in known for table in lead.tables]
    return Relation(
        query=query,
        traced=united([branch.traced for branch in branches]),
        with_invalid=None
        if origin.invalid == "lost"
        else united([branch.with_invalid or branch.traced for branch in branches]),
        columns={
            name: each.renumbered({old.id: origin.id for old in behind}) for name, each in columns.items()
        },
        origins=(origin,),
        joined=frozenset(name for name in tables if tables.count(name) > 1).union(
            *(each.joined for each in branches)
        ),
        checks=checks,
    )


def _measured(branch: Relation, lead: Origin | None) -> list[Origin]:
    """The branch's lead, and whatever else its columns come from."""
    shown = lineage.combined(list((branch.columns or {}).values())).origins
    return [each for each in branch.origins if each is lead or (each.id in shown and not each.is_constant)]


def _keeps_invalid(measured: Sequence[Origin], behind: Sequence[Origin]) -> bool:
    """A branch that holds its invalid trials alone lacks its valid rows."""
    return all(each.invalid == "among" for each in measured) and all(
        each.invalid != "alone" for each in behind
    )


def _columns(branches: Sequence[dict[str, Lineage]], by_name: bool) -> dict[str, Lineage]:
    gathered: dict[str | int, tuple[str, list[Lineage]]] = {}
    for columns in branches:
        for position, (name, each) in enumerate(columns.items()):
            gathered.setdefault(name.lower() if by_name else position, (name, []))[1].append(each)
    return {
        name: replace(
            lineage.combined(parts), is_unit=len(parts) == len(branches) and all(p.is_unit for p in parts)
        )
        for name, parts in gathered.values()
    }


def _of_all(flag: lineage.Hidden, origins: Sequence[Origin]) -> Node:
    return syntax.all_of(syntax.fill("$1 IS NOT false", each.hidden(flag)) for each in origins) or syntax.NULL


def _traced(form: Node, branch: Relation, lead: Origin | None, origin: Origin, number: int) -> Node:
    hidden = [syntax.NULL, syntax.NULL, syntax.constant(True), syntax.constant(False)]
    if lead:
        source = syntax.constant(lead.name if lead.has_stored_ids else str(number))
        hidden = [
            syntax.fill("$1 || ':' || $2::VARCHAR", source, lead.hidden("row")),
            lead.hidden("unit") if origin.unit_is_traced else syntax.NULL,
            _of_all("valid", _measured(branch, lead)),
            _of_all("exhaustive", _measured(branch, lead)),
        ]
    visible = [syntax.column(name) for name in branch.columns or ()]
    return syntax.select(
        [*visible, *map(syntax.aliased, hidden, lineage.hidden_names([origin]))],
        syntax.subquery(form, f"{PREFIX}rows", branch.columns or ()),
    )
