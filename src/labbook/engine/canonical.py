"""A query's identity, apart from how it is laid out."""

import hashlib
import logging
from functools import lru_cache

import sqlglot
from sqlglot.errors import SqlglotError

from labbook.engine import limits

# sqlglot would otherwise warn on stderr about syntax that it does not know.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


@lru_cache(maxsize=1024)
def fingerprint(sql: str) -> str:
    limits.check_length(sql)
    return hashlib.sha256(_canonical(sql).encode(errors="surrogatepass")).hexdigest()


def _canonical(sql: str) -> str:
    try:
        trees = [tree for tree in sqlglot.parse(sql, dialect="duckdb") if tree and tree.key != "semicolon"]
        if not any(tree.key == "command" for tree in trees):
            return ";".join(tree.sql("duckdb", comments=False, normalize_functions="lower") for tree in trees)
    except (SqlglotError, RecursionError):
        pass
    # DuckDB's grammar is wider than sqlglot's.
    from labbook.engine import syntax

    return syntax.render(syntax.parse(sql))
