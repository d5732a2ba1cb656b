"""The notebook's tables as sources of a query."""

from collections.abc import Collection

from msgspec.structs import replace

from labbook.engine import lineage, scope, syntax
from labbook.engine.catalog import TableSource
from labbook.engine.lineage import Lineage, Origin
from labbook.engine.quoting import identifier
from labbook.engine.scope import Scope
from labbook.engine.session import Session
from labbook.engine.syntax import Node

SCHEMAS = ("", "invalid", "history")


def source(session: Session, table: TableSource, schema: str, ref: Node, mentioned: Collection[str]) -> Scope:
    """`_row` and `_entry` are there only for a query that mentions them, and never in `*`."""
    own = [*table.columns, *(["_status", "_entry"] if schema == "history" else [])]
    extra = [name for name in ("_row", "_entry") if name in mentioned and name not in own]
    origin = Origin(
        id=lineage.new_id(),
        name=f"{schema}.{table.name}".lstrip("."),
        tables=() if schema else (table,),
        has_outcome=table.outcome is not None,
        unit=table.unit,
        unit_is_traced=table.unit is not None,
        has_stored_ids=True,
        invalid="lost" if schema else "among",
    )
    mine = frozenset([origin.id])
    other = Lineage(origins=mine)
    columns = dict.fromkeys(own + extra, other)
    for name in columns:
        if name.lower() == (table.outcome or "").lower():
            columns[name] = Lineage(origins=mine, outcomes=mine, only_outcome=True)
        elif name.lower() == (table.unit or "").lower():
            columns[name] = Lineage(origins=mine, is_unit=True)
    named = scope.renamed(columns, ref.get("column_name_alias", ()))
    visible = ", ".join(
        f"{identifier(old)} AS {identifier(new)}" for old, new in zip(columns, named, strict=True)
    )

    unit = identifier(table.unit) if table.unit else "NULL"
    if schema == "history":
        rows, condition = f"FROM ({table.history}\n) AS {identifier(table.name)}", ""
        values = ["concat_ws(' ', _row, _entry, _status)", unit, "true", "false"]
    else:
        rows = f"FROM ({table.trials}\n) AS {identifier(table.name)}"
        condition = " WHERE NOT _valid" if schema else " WHERE _valid"
        values = ["_row", unit, "_valid", "_exhaustive"]
    hidden = "".join(
        f", {value} AS {name}" for value, name in zip(values, lineage.hidden_names([origin]), strict=True)
    )
    traced = f"SELECT {visible}{hidden} {rows}"

    alias = ref["alias"]
    sample = {"sample": ref["sample"]} if "sample" in ref else {}
    plain = syntax.table(session.placeholder(f"SELECT {visible} {rows}{condition}"), alias) | sample
    with_hidden = syntax.table(session.placeholder(traced + condition), alias)
    return replace(
        scope.of_columns(alias, named, plain, with_hidden, extra),
        with_invalid=None if schema else syntax.table(session.placeholder(traced), alias),
        origins=(origin,),
        names=frozenset({alias.lower(), table.name.lower()}),
    )
