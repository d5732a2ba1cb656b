"""One run of one query: its connection, the SQL behind the names that labbook makes up, and its scratch tables."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import duckdb

from labbook.engine import estimate_type, sandbox, syntax
from labbook.engine.catalog import TableSource
from labbook.engine.connection import Connection, cause_of, quiet
from labbook.engine.request import Mode
from labbook.engine.syntax import Node
from labbook.errors import RefusedError
from labbook.threads import T, interruptibly

# Random, so that no text from a user or a table can be taken for one of these names.
PREFIX = f"lb{os.urandom(6).hex()}_"
_PLACEHOLDER = re.compile(rf"{PREFIX}source\d+")
_CTE = re.compile(rf"{PREFIX}cte\d+")

ABOUT_ESTIMATES = (
    "An estimate is an interval, not a number. Use its fields (r.estimate, r.low, r.high), exceeds(r, 0.5), "
    "difference(x, arm, 'a', 'b'), or plus, minus, times and divided."
)


class UnboundError(RefusedError):
    """A name or a type in the SQL is wrong, or a part of a query was run without the query around it."""


class Session:
    def __init__(self, mode: Mode, folders: Collection[str] = ()) -> None:
        self.database = sandbox.database(mode, folders)
        self.connection = quiet(self.database.cursor())
        self.mode = mode
        self.tables: dict[str, TableSource] = {}
        self._numbers = count()
        self._sources: dict[str, str] = {}
        self._ctes: dict[str, Node] = {}
        self._overdue: float | None = None

    def new_name(self, kind: str) -> str:
        return f"{PREFIX}{kind}{next(self._numbers)}"

    def placeholder(self, sql: str) -> str:
        """A table name that stands for this SELECT, which is spliced in as text and so parsed only by DuckDB."""
        name = self.new_name("source")
        self._sources[name] = sql
        return name

    def define(self, name: str, definition: Node) -> None:
        """A CTE, to be put before each statement that uses it."""
        self._ctes[name] = definition

    def sql(self, query: Node) -> str:
        text = syntax.render(self._with_ctes(query))
        return _PLACEHOLDER.sub(lambda match: f"({self._sources[match[0]]}\n)", text)

    def _with_ctes(self, query: Node) -> Node:
        needed: set[str] = set()
        pending = [query] if self._ctes else []
        while pending:
            text = syntax.encode(pending.pop())
            used = {name for name in _CTE.findall(text) if f'"key":"{name}"' not in text} - needed
            needed |= used
            pending += [self._ctes[name] for name in used]
        if not needed:
            return query
        ctes = [{"key": name, "value": body} for name, body in self._ctes.items() if name in needed]
        return query | {"cte_map": {"map": ctes + query["cte_map"].get("map", [])}}

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.call(lambda connection: connection.execute(sql).fetchall())

    def store(self, sql: str) -> str:
        """The name of a temporary table with these rows."""
        name = self.new_name("table")
        self.rows(f"CREATE TEMP TABLE {name} AS {sql}")
        return name

    def columns(self, query: Node) -> list[str]:
        return [row[0] for row in self.rows(f"DESCRIBE {self.sql(query)}")]

    def is_population(self, table: TableSource) -> bool:
        whole = f"SELECT bool_and(_valid AND _exhaustive) FROM ({table.trials}\n)"
        return table.may_be_exhaustive and bool(self.rows(whole)[0][0])

    @contextmanager
    def time_limit(self, seconds: float | None) -> Iterator[None]:
        finished = threading.Event()

        def watch() -> None:
            wait = seconds
            # An interrupt that falls between two statements is lost, so it is repeated.
            while not finished.wait(wait):
                self._overdue, wait = seconds, 0.05
                self.connection.interrupt()

        if seconds is not None:
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def call(self, work: Callable[[Connection], T]) -> T:
        """Turns DuckDB's errors into messages that hold none of the rewritten SQL."""
        try:
            return interruptibly(self.connection, lambda: work(self.connection))
        except duckdb.Error as error:
            if self._overdue is not None:
                raise RefusedError(f"The query was stopped after {self._overdue:g} seconds.") from None
            kind = UnboundError if isinstance(error, duckdb.BinderException) else RefusedError
            raise kind(_explained(error)) from None


def _explained(error: Exception) -> str:
    message = cause_of(error)
    if own := re.search(rf"{PREFIX}refused: (.*)", message):
        return own[1]
    message = re.sub(rf'(, )?"?(\w+\.)?{PREFIX}\w+"?', "", message)
    message, estimates = estimate_type.PATTERN.subn("estimate", message)
    if estimates:
        return f"The query cannot be run: {message.splitlines()[0].split('. ')[0]}. {ABOUT_ESTIMATES}"
    return f"The query cannot be run: {message}"


def refusal(message: str) -> str:
    """For error() in SQL: this text reaches the user as it is."""
    return f"{PREFIX}refused: {message}"
