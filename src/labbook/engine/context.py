"""What planning carries along: for a whole run, and for one place in a query."""

from collections.abc import Mapping

from msgspec import Struct

from labbook.engine.catalog import Catalog
from labbook.engine.grouping import Grouping
from labbook.engine.lineage import Check, Relation
from labbook.engine.ranking import Leaderboard
from labbook.engine.session import Session
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Named(Struct, frozen=True):
    """A CTE or a finding, under the name that labbook gave it."""

    name: str
    relation: Relation


class Context(Struct, frozen=True):
    ctes: Mapping[str, Named] = {}
    is_nested: bool = False
    """It may refer to the query around it."""


class Run:
    """What all the queries of one run share: the one that was asked for, and the findings that it reads."""

    def __init__(
        self, session: Session, catalog: Catalog | None, leaderboard: Leaderboard | None = None
    ) -> None:
        self.session, self._catalog, self.leaderboard = session, catalog, leaderboard
        self.tables = session.tables
        self.findings: dict[str, Named] = {}
        self.checks: list[Check] = []
        self.estimated: list[Grouping] = []

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            raise RefusedError(
                "A claim reads only the finding's result, as its columns or the table `result`."
            )
        return self._catalog

    def named(self, relation: Relation) -> Named:
        """Makes the relation a CTE of whichever statement reads it."""
        name = self.session.new_name("cte")
        definition: Node = {"query_node": relation.query, "materialized": "CTE_MATERIALIZE_DEFAULT"}
        self.session.define(name, definition)
        return Named(name, relation)
