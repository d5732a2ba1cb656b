"""The groups of a SELECT that aggregates, and SQL over the rows of each."""

from collections.abc import Iterable, Mapping, Sequence

from labbook.engine import functions, syntax
from labbook.engine.scope import Scope
from labbook.engine.selection import Selection
from labbook.engine.session import PREFIX, Session
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Grouping:
    def __init__(
        self,
        session: Session,
        scope: Scope,
        where: Node | None,
        keys: Sequence[Node],
        sets: Sequence[Sequence[int]] = (),
    ) -> None:
        """`sets` are the grouping sets of a ROLLUP or the like, as positions in `keys`."""
        self.session, self.scope, self.where = session, scope, where
        unique = {syntax.identity(key): syntax.without(key, "alias") for key in keys}
        self.keys = list(unique.values())
        self.positions = {identity: position for position, identity in enumerate(unique)}
        self.key_names = [f"{PREFIX}key{position}" for position in range(len(unique))]
        self.sets = [
            sorted({self.positions[syntax.identity(keys[i])] for i in members})
            for members in sets or [range(len(keys))]
        ]

    @property
    def set_number(self) -> str:
        """Has a bit for each key that the row's grouping set leaves out."""
        return f"grouping({', '.join(self.key_names)})" if len(self.sets) > 1 and self.keys else "0"

    def rows(self, columns: Mapping[str, Node], condition: Node | None = None) -> str:
        """The valid rows, as their keys and these columns."""
        values = [*self.keys, *columns.values()]
        return self.named(
            syntax.select(values, self.scope.traced, syntax.all_of([self.where, condition])), columns
        )

    def named(self, rows: Node, columns: Iterable[str]) -> str:
        """Names the keys and columns from outside, so that a misspelt column cannot be taken for one of them."""
        items = [syntax.without(value, "alias") for value in rows["select_list"]] or [syntax.NULL]
        names = ", ".join([*self.key_names, *columns]) or "nothing"
        return f"SELECT * FROM ({self.session.sql(rows | {'select_list': items})}) AS traced({names})"

    def totals(self, rows: str, aggregates: str, by: Sequence[str] = ()) -> str:
        """The aggregates for each group, or each value of `by` within it, after `grouping_set` and the keys."""
        sets = dict.fromkeys(", ".join([*(self.key_names[i] for i in members), *by]) for members in self.sets)
        shown = ", ".join([f"{self.set_number} AS grouping_set", *self.key_names, *by, aggregates])
        return (
            f"SELECT {shown} FROM ({rows}) GROUP BY GROUPING SETS ({', '.join(f'({each})' for each in sets)})"
        )

    def same_group(self, a: str, b: str) -> str:
        return " AND ".join(
            f"{a}.{name} IS NOT DISTINCT FROM {b}.{name}" for name in ["grouping_set", *self.key_names]
        )


def aggregates_in(value: object) -> list[Node]:
    return [node for node in syntax.expressions(value, "FUNCTION") if functions.is_aggregate(node)]


def of_select(node: Node, selection: Selection) -> Grouping:
    values = [item.value for item in selection.items]
    if node.get("aggregate_handling") == "FORCE_AGGREGATES":
        keys = [value for value in map(selection.expanded, values) if _is_implied_key(value)]
    else:
        keys = []
        for key in node.get("group_expressions", ()):
            if (number := syntax.ordinal(key)) is not None:
                if not 1 <= number <= len(values):
                    raise RefusedError(f"GROUP BY {number} names no column: there are {len(values)}.")
                key = values[number - 1]
            keys.append(selection.expanded(key))
    where = selection.expanded(node["where_clause"]) if "where_clause" in node else None
    if any(map(functions.is_estimator, syntax.expressions([*keys, where], "FUNCTION"))):
        raise RefusedError("An estimator cannot be used in WHERE or GROUP BY. To filter on one, use HAVING.")
    return Grouping(selection.session, selection.scope, where, keys, node.get("group_sets", ()))


def _is_implied_key(value: Node) -> bool:
    varies = any(syntax.expressions(value, "COLUMN_REF", "STAR", "SUBQUERY"))
    return varies and not aggregates_in(value) and not any(syntax.expressions(value, "WINDOW"))
