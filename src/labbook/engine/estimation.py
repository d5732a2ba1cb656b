"""Runs a SELECT that calls estimators in three steps, which is what lets them act as ordinary aggregates.

1. The groups and their plain aggregates go into a table, with the groups that have only invalid trials.
2. Each estimator is computed for every group.
3. The rest of the SELECT (its expressions, HAVING, windows, ORDER BY) is rewritten to read that table.
"""

from collections import Counter, defaultdict

from msgspec.structs import asdict

from labbook.engine import calls, estimate_type, estimators, functions, invalid, limits, lineage, syntax
from labbook.engine.grouping import Grouping
from labbook.engine.quoting import identifier, packaged_sql
from labbook.engine.ranking import SUBTOTAL, Leaderboard
from labbook.engine.selection import Selection, lambda_parameters
from labbook.engine.session import PREFIX
from labbook.engine.sums import Measure
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Estimation:
    def __init__(self, selection: Selection, grouping: Grouping, leaderboard: Leaderboard | None) -> None:
        self.selection, self.grouping, self.leaderboard = selection, grouping, leaderboard
        self.session = selection.session
        self._aggregates: dict[bytes, tuple[str, Node]] = {}

    def query(self, node: Node) -> Node:
        if self.selection.is_dynamic:
            raise RefusedError(
                "COLUMNS() and unnest of a struct cannot stand beside an estimator. Use a CTE."
            )
        values = [self._key(item.value) or self._lifted(item.value) for item in self.selection.items]
        having = self._lifted(node["having"]) if "having" in node else None
        query = syntax.select(self.selection.select_list(values), where=having)
        query["modifiers"] = syntax.map_children(node.get("modifiers", []), self._ordering)
        if "qualify" in node:
            query["qualify"] = self._lifted(node["qualify"])
        return query | {"from_table": self._table()}

    def _ordering(self, value: Node) -> Node:
        """In ORDER BY, the name of an output column comes before that of a table's."""
        path, names = value.get("column_names", ()), [name.lower() for name in self.selection.names]
        if len(path) == 1 and path[0].lower() in names:
            return syntax.constant(names.index(path[0].lower()) + 1)
        return self._lifted(value)

    def _key(self, value: Node) -> Node | None:
        position = self.grouping.positions.get(syntax.identity(self.selection.expanded(value)))
        return None if position is None else syntax.column(self.grouping.key_names[position])

    def _lifted(
        self, value: Node, within: frozenset[str] = frozenset(), bound: frozenset[str] = frozenset()
    ) -> Node:
        """The expression over the table of groups."""
        if value["class"] in ("CONSTANT", "TYPE", "STAR"):
            return value
        if value["class"] == "COLUMN_REF":
            return value if value["column_names"][0].lower() in bound else self._column(value, within)
        if functions.is_aggregate(value):
            call = syntax.without(self.selection.expanded(value, within), "alias")
            entry = (f"{PREFIX}aggregate{len(self._aggregates)}", call)
            column = syntax.column(self._aggregates.setdefault(syntax.identity(call), entry)[0])
            return (
                syntax.fill("coalesce($1, 0)", column)
                if syntax.function_name(call) in functions.COUNTS
                else column
            )
        if value["type"] == "GROUPING_FUNCTION":
            return self._grouping_bits(value["children"])
        if not bound and (key := self._key(value)):
            return key
        bound |= lambda_parameters(value)
        lifted: Node = syntax.map_children(value, lambda child: self._lifted(child, within, bound))
        return lifted

    def _column(self, value: Node, within: frozenset[str]) -> Node:
        path = value["column_names"]
        found = self.selection.scope.resolve(path)
        for length in range(len(path), 0, -1) if found else ():
            if key := self._key(syntax.column(*path[:length])):
                return syntax.fields(key, path[length:])
        if (alias := path[0].lower()) in self.selection.aliases.keys() - within:
            return syntax.fields(self._lifted(self.selection.use_alias(alias), within | {alias}), path[1:])
        if found:
            raise RefusedError(
                f"{'.'.join(path)} must be in GROUP BY or inside an aggregate. Try GROUP BY ALL."
            )
        return self._key(value) or value

    def _grouping_bits(self, arguments: list[Node]) -> Node:
        bits, names = "0", self.grouping.key_names
        for key in map(self._key, arguments):
            if key is None:
                raise RefusedError("grouping() takes only the expressions that are in GROUP BY.")
            shift = len(names) - 1 - names.index(key["column_names"][0])
            bits = f"({bits}) * 2 + (({PREFIX}set >> {shift}) & 1)"
        return syntax.fill(f"({bits})::BIGINT")

    def _table(self) -> Node:
        plain = {name: call for name, call in self._aggregates.values() if not functions.is_estimator(call)}
        wanted = {
            name: calls.read(call, self.grouping)
            for name, call in self._aggregates.values()
            if name not in plain
        }
        groups = self.session.new_name("table")
        first, *others = wanted.values()
        # A lone estimator with one cell for every group finds the groups as it sums, and the rows are read once.
        is_alone = not (plain or others or first.condition or first.unit) and len(self.grouping.sets) == 1
        lone = Measure(first, self.grouping, groups, is_summed=True) if is_alone else None
        ids = self._store_groups(groups, lone.sums() if lone else self._groups(plain, [first, *others]))
        rows: list[dict[str, object]] = [{"id": group} for group in ids]
        subtotals = self._subtotals(groups) if self.leaderboard else set()
        for name, call in wanted.items():
            found = estimators.estimate(lone or Measure(call, self.grouping, groups), ids)
            scores = found.scores() if self.leaderboard and found.scores else None
            for row, group, value in zip(rows, ids, found.values, strict=True):
                row[name] = value
                if self.leaderboard:
                    tag = SUBTOTAL if group in subtotals else self.leaderboard.enter(scores, group)
                    row[name] = asdict(value) | {estimate_type.GROUP_FIELD: tag}
        struct = estimate_type.TAGGED_STRUCT if self.leaderboard else estimate_type.STRUCT
        fields = "".join(f", {name} {struct}" for name in wanted)
        listed = estimate_type.rows_from_json(rows, f"STRUCT(id BIGINT{fields})")
        estimates = self.session.store(listed)
        shown = [
            *self.grouping.key_names,
            *plain,
            *wanted,
            f"grouping_set AS {PREFIX}set",
            *self._keys_by_name(),
        ]
        sql = f"SELECT {', '.join(shown)} FROM {groups} JOIN {estimates} USING (id)"
        return syntax.table(self.session.placeholder(sql), f"{PREFIX}groups")

    def _keys_by_name(self) -> list[str]:
        """For subqueries that refer to a plain key: by its own name, and as a field named after its table."""
        tables: dict[str, dict[str, str]] = defaultdict(dict)
        for name, key in zip(self.grouping.key_names, self.grouping.keys, strict=True):
            if len(path := key.get("column_names", ())) == 2:
                tables[path[0].lower()][path[1].lower()] = name
        uses = Counter(column for columns in tables.values() for column in columns)
        shown = []
        for table, columns in tables.items():
            fields = ", ".join(f"{identifier(column)} := {name}" for column, name in columns.items())
            if table not in uses:
                shown.append(f"struct_pack({fields}) AS {identifier(table)}")
            shown += [f"{name} AS {identifier(own)}" for own, name in columns.items() if uses[own] == 1]
        return shown

    def _subtotals(self, groups: str) -> set[int]:
        """The groups that lack some of the keys of another, and have no key of their own."""
        rows = self.session.rows(f"SELECT id, grouping_set FROM {groups}")
        sets = {left_out for _, left_out in rows}
        return {group for group, own in rows if any(own != other and own & other == other for other in sets)}

    def _groups(self, aggregates: dict[str, Node], wanted: list[calls.Call]) -> str:
        grouping = self.grouping
        items = [
            syntax.aliased(syntax.fill(grouping.set_number), f"{PREFIX}set"),
            *map(syntax.aliased, grouping.keys, grouping.key_names),
            *map(syntax.aliased, aggregates.values(), aggregates),
            syntax.aliased(syntax.fill("count(*)"), f"{PREFIX}size"),
        ]
        query = syntax.select(items, grouping.scope.plain, grouping.where) | {
            "group_expressions": [syntax.column(name) for name in grouping.key_names],
            "group_sets": grouping.sets,
        }
        sql = f"SELECT * RENAME ({PREFIX}set AS grouping_set) FROM ({self.session.sql(query)})"
        taken = syntax.any_of([call.condition for call in wanted])
        measured = lineage.combined([call.lineage for call in wanted])
        if grouping.keys and (rows := invalid.left_out(grouping, measured, {}, taken).rows):
            sql = packaged_sql(
                "labbook.engine",
                "groups",
                valid=sql,
                invalid=grouping.totals(rows, "count(*)"),
                keys=", ".join(grouping.key_names),
                same_group=grouping.same_group("invalid", "valid"),
            )
        return sql

    def _store_groups(self, name: str, sql: str) -> range:
        """Gives their ids."""
        order = ", ".join([*self.grouping.key_names, "grouping_set"])
        [(count,)] = self.session.rows(
            f"CREATE TEMP TABLE {name} AS SELECT row_number() OVER (ORDER BY {order}) AS id, * FROM ({sql})"
        )
        if count > limits.MAX_GROUPS:
            raise RefusedError(
                f"The query has {count:,} groups, and estimators take at most {limits.MAX_GROUPS:,}. "
                "Group more coarsely, or use avg() and count()."
            )
        return range(1, count + 1)
