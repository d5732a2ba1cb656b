"""plus, minus, times, divided and exceeds inside SQL, and the refusal of < and > on estimates."""

import threading

import msgspec

from labbook import stats
from labbook.engine import estimate_type, functions, ordering, syntax
from labbook.engine.quoting import literal, packaged_sql
from labbook.engine.session import ABOUT_ESTIMATES, PREFIX, Session, refusal
from labbook.engine.syntax import Node
from labbook.errors import RefusedError
from labbook.stats.estimate import TIE

_FUNCTION = f"{PREFIX}arithmetic"
_ORDERINGS = {
    "COMPARE_LESSTHAN",
    "COMPARE_GREATERTHAN",
    "COMPARE_LESSTHANOREQUALTO",
    "COMPARE_GREATERTHANOREQUALTO",
    "COMPARE_BETWEEN",
}
_REFUSAL = literal(refusal(f"Estimates cannot be compared with < or >. {ABOUT_ESTIMATES}"))
_GUARD = f"CASE WHEN {ordering.IS_ESTIMATE} THEN error({_REFUSAL}) ELSE $2 END"
_registering = threading.Lock()


def rewrite(value: Node, session: Session, guard: bool) -> Node:
    """With `guard`, comparisons check their operands' type: DuckDB would compare two estimates field by field."""

    def change(node: Node) -> Node:
        node = dict(syntax.map_children(node, change))
        if node["class"] == "FUNCTION" and syntax.function_name(node) in functions.ARITHMETIC:
            return _call(node, session)
        if guard and node["class"] in ("FUNCTION", "WINDOW"):
            return ordering.of_call(node)
        if guard and (node["type"] in _ORDERINGS or node.get("comparison_type") in _ORDERINGS):
            operands = [node[key] for key in ("left", "right", "input", "lower", "child") if key in node]
            if all(operand["class"] != "CONSTANT" for operand in operands):
                return syntax.fill(_GUARD, min(operands, key=lambda each: len(syntax.encode(each))), node)
        return node

    rewritten: Node = syntax.map_children(value, change)
    return rewritten


def _call(node: Node, session: Session) -> Node:
    name, operands = syntax.function_name(node), syntax.arguments(node)
    if len(operands) != 2 or "filter" in node or any("name" in each for each in node["arguments"]):
        raise RefusedError(f"{name}() takes two arguments, as in {name}(rate(passed), 0.5).")
    if name == "exceeds":
        return _exceeds(*operands)
    _register(session)
    call = f"{_FUNCTION}('{name}', json_array($1, $2)::VARCHAR)"
    structure = msgspec.json.encode(estimate_type.STRUCT).decode()
    return syntax.fill(f"from_json({call}, {literal(structure)})", *operands)


def _exceeds(estimate: Node, number: Node) -> Node:
    """Most claims call it, so it is plain SQL, with no Python function to register."""
    message = literal(
        refusal("exceeds() takes an estimate and a finite number, as in exceeds(rate(passed), 0.5).")
    )
    template = packaged_sql(
        "labbook.engine", "exceeds", is_estimate=ordering.IS_ESTIMATE, tie=literal(TIE), refusal=message
    )
    return syntax.fill(template, estimate, number)


def _register(session: Session) -> None:
    """Only on demand, because DuckDB imports numpy for a Python function."""
    with _registering:
        try:
            session.rows(f"SELECT {_FUNCTION}(NULL, NULL)")
        except RefusedError:
            session.database.create_function(_FUNCTION, _calculate, ["VARCHAR", "VARCHAR"], "VARCHAR")


def _calculate(name: str, operands: str) -> str:
    try:
        a, b = msgspec.json.decode(operands, type=tuple[stats.Estimate | float | None, ...])
    except msgspec.DecodeError:
        raise ValueError(refusal(f"{name}() takes estimates and finite numbers.")) from None
    try:
        return msgspec.json.encode(getattr(stats, name)(a, b)).decode()
    except RefusedError as error:
        raise ValueError(refusal(str(error))) from None
