"""Past these, a query is refused. docs/sql.md lists them."""

from collections.abc import Iterator
from contextlib import contextmanager

from labbook.errors import RefusedError

MAX_CHARACTERS = 200_000
MAX_NESTING = 100
MAX_ALIAS_USES = 10_000
MAX_TRACED_TABLES = 64
MAX_GROUPS = 200_000
MAX_FINDING_ROWS = 100_000
MAX_RANKED_ROWS = 200


def check_length(sql: str) -> None:
    if len(sql) > MAX_CHARACTERS:
        raise RefusedError(
            f"The SQL has {len(sql):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Record long lists of values as a table, and join to it."
        )


def too_deep() -> RefusedError:
    return RefusedError(f"The SQL is nested more than {MAX_NESTING} levels deep. Write it in fewer steps.")


@contextmanager
def nesting() -> Iterator[None]:
    """CTEs and findings that read each other can nest more deeply than any one of them shows."""
    try:
        yield
    except RecursionError:
        raise too_deep() from None
