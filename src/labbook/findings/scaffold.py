"""What `finding new` writes: a query that runs as it is, and front matter that shows what else can be said."""

from labbook.engine import Catalog, TableSource
from labbook.engine.quoting import identifier
from labbook.errors import RefusedError
from labbook.findings import front_matter
from labbook.findings.definition import Definition
from labbook.ledger.record import IDENTIFIER

HINTS = """\
# claim: exceeds(rate, 0.5)    A condition on the query's own columns. It gives the verdict.
# rank: true                   Adds each row's rank. The rows keep the query's order.
# limits: What this does not show.
"""
_ARMS = ("model", "policy", "agent", "system", "arm", "variant", "condition", "treatment", "method")


def title_for(name: str) -> str:
    return name.replace("_", " ").strip().capitalize() or name


def page(name: str) -> str:
    written = front_matter.write(Definition(title=title_for(name), sql=""))
    return written.removesuffix("---\n") + f"{HINTS}---\n"


def table_for(catalog: Catalog, named: str | None) -> str:
    if named and not IDENTIFIER.fullmatch(named.lower()):
        raise RefusedError(f"{named!r} cannot name a table. `labbook table list` shows those that there are.")
    tables = sorted(catalog.table_names())
    return named.lower() if named else "runs" if "runs" in tables or not tables else tables[0]


def query_on(catalog: Catalog, table_name: str) -> str:
    """A table that is not recorded yet has its columns guessed."""
    guess = TableSource(table_name, {"model": "VARCHAR", "passed": "BOOLEAN"}, "", "")
    table = catalog.table(table_name) if table_name in catalog.table_names() else guess
    columns = table.columns
    outcome = table.outcome or next((name for name, type in columns.items() if type == "BOOLEAN"), None)
    measure = "count(*) AS n"
    if outcome and columns.get(outcome) == "BOOLEAN":
        measure = f"rate({_name(outcome)}) AS rate"
    elif outcome and columns.get(outcome, "VARCHAR") != "VARCHAR":
        measure = f"average({_name(outcome)}) AS average"
    arm = next((_name(name) for name in columns if name.lower() in _ARMS), None)
    if arm is None:
        return f"SELECT {measure}\nFROM {_name(table.name)}"
    return f"SELECT {arm}, {measure}\nFROM {_name(table.name)}\nGROUP BY {arm}\nORDER BY {arm}"


def _name(name: str) -> str:
    from sqlglot.dialects.duckdb import DuckDB

    plain = name.isascii() and name.isidentifier() and name.lower() not in DuckDB.Generator.RESERVED_KEYWORDS
    return name if plain else identifier(name)
