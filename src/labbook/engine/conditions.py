"""Conditions that users write: a finding's claim, a table's invalid-when rule, and `invalidate --where`."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from labbook.engine import estimate_type, limits, lineage, permissions, sandbox, syntax
from labbook.engine.catalog import Catalog
from labbook.engine.connection import Connection, refusing
from labbook.engine.context import Run
from labbook.engine.evaluation import Plan
from labbook.engine.lineage import Lineage
from labbook.engine.planner import Planner
from labbook.engine.quoting import identifier, literal
from labbook.engine.request import Mode
from labbook.engine.result import Result
from labbook.engine.session import Session
from labbook.errors import RefusedError

# Cells that JSON cannot bring back as they were, with the SQL that does. Python writes "1 day, 2:00:00".
_FROM_TEXT = {"JSON": "{}::JSON", '"NULL"': "{}::INTEGER", "INTERVAL": "replace({}, ',', '')::INTERVAL"}


def holds(claim: str, result: Result) -> bool | None:
    session = Session(Mode.FINDING)
    run = Run(session, None)
    rows = syntax.select([syntax.STAR], syntax.table(session.placeholder(_as_table(result)), "result"))
    given = {"result": run.named(lineage.untraced(rows, dict.fromkeys(result.names, Lineage())))}
    tree = syntax.select([syntax.parse_expression(claim)], syntax.without(syntax.table("result"), "alias"))
    with limits.nesting():
        sql = session.sql(Planner(run, tree, Mode.FINDING).plan(given).query)
    _require_boolean(claim, session.call(lambda connection: connection.execute(sql).description))
    verdicts = {verdict for (verdict,) in session.call(Connection.fetchall)} if result.rows else set()
    return False if False in verdicts else True if verdicts == {True} else None


def _as_table(result: Result) -> str:
    types = [estimate_type.STRUCT if column.is_estimate else column.type for column in result.columns]
    # An unnamed struct is held as a list.
    held = ["VARCHAR" if type in _FROM_TEXT else "JSON" if "TUPLE" in type else type for type in types]
    struct = "STRUCT(" + ", ".join(f"c{i} {type}" for i, type in enumerate(held)) + ")"
    objects = [{f"c{i}": cell for i, cell in enumerate(row)} for row in result.rows]
    rows = estimate_type.rows_from_json(objects, struct)
    columns = (
        f"{_FROM_TEXT.get(each.type, '{}').format(f'c{i}')} AS {identifier(each.name)}"
        for i, each in enumerate(result.columns)
    )
    return f"SELECT {', '.join(columns)} FROM ({rows})"


def _require_boolean(condition: str, description: list[Any]) -> None:
    types = [str(column[1]) for column in description]
    if types not in (["BOOLEAN"], ['"NULL"']):
        kind = estimate_type.PATTERN.sub("an estimate", ", ".join(types))
        raise RefusedError(f"`{condition}` gives {kind}, not true or false. Compare it with something.")


def row_condition(condition: str, columns: Mapping[str, str]) -> str:
    return _row_condition(condition, tuple(columns.items()))


@lru_cache(maxsize=256)
def _row_condition(condition: str, columns: tuple[tuple[str, str], ...]) -> str:
    tree = syntax.parse_expression(condition)
    if any(syntax.expressions(tree, "SUBQUERY", "POSITIONAL_REFERENCE")):
        raise RefusedError(
            f"`{condition}` must depend on one row's own columns, with no subquery. "
            "To pick rows by another table, use: labbook invalidate --where"
        )
    permissions.check(syntax.select([tree]), Mode.FINDING)
    sql = syntax.render_expression(tree)
    fields = ", ".join(f"{identifier(name)} {type}" for name, type in columns)
    rows = estimate_type.rows_from_json([], f"STRUCT({fields})")
    with refusing(f"`{condition}` cannot be used as a condition on a row"):
        # WHERE is what refuses aggregates, windows and unnest.
        cursor = sandbox.any_cursor().execute(f"SELECT {sql} FROM ({rows}) WHERE ({sql}) IS NULL LIMIT 0")
        _require_boolean(condition, cursor.description)
    return f"(({sql}) IS TRUE)"


def write_matching(table: str, condition: str, catalog: Catalog, path: Path) -> int:
    session = Session(Mode.CONFINED, catalog.folders())
    test, source = syntax.parse_expression(condition), syntax.without(syntax.table(table), "alias")

    def planned(tree: syntax.Node) -> str:
        with limits.nesting():
            return Plan(Planner(Run(session, catalog), tree, Mode.CONFINED)).sql

    matches = planned(
        syntax.select([syntax.column(table, "_row"), syntax.column(table, "_entry")], source, test)
    )
    _require_boolean(condition, session.rows(f"DESCRIBE {planned(syntax.select([test], source))}"))
    [(count,)] = session.rows(
        f"COPY ({matches}) TO {literal(path)} (FORMAT parquet, WRITE_BLOOM_FILTER false)"
    )
    return int(count)
