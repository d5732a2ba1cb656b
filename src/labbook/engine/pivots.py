"""PIVOT without a list of columns, which DuckDB runs as several statements and so cannot give as one tree."""

import re

import duckdb

from labbook.errors import RefusedError

UNLISTED = "labbook_values_to_be_found"
MAX_COLUMNS = 1000
_ENDS = {b"USING", b"GROUP", b"ORDER", b"LIMIT", b";"}


def with_placeholders(sql: str) -> str:
    """Adds `IN placeholder` to each pivot column that has no IN."""
    text = sql.encode() + b"\n;"
    # For each open parenthesis: outside a PIVOT, before its ON, or in a column with or without an IN.
    states, pieces, copied = ["outside"], [], 0
    for start, kind in duckdb.tokenize(text.decode()):
        found = re.compile(rb"\w+|.", re.DOTALL).match(text, start)
        word = found[0].upper() if found and kind != duckdb.token_type.string_const else b""
        if states[-1] in ("unlisted", "listed") and word in {*_ENDS, b",", b")"}:
            if states[-1] == "unlisted":
                pieces += [text[copied:start], f" IN {UNLISTED} ".encode()]
                copied = start
            states[-1] = "unlisted" if word == b"," else "outside"
        if word in (b"(", b"[", b"{"):
            states.append("outside")
        elif word in (b")", b"]", b"}") and len(states) > 1:
            states.pop()
        elif word in (b"PIVOT", b"PIVOT_WIDER"):
            states[-1] = "source"
        elif (states[-1], word) in (("source", b"ON"), ("unlisted", b"IN")):
            states[-1] = "unlisted" if word == b"ON" else "listed"
    return b"".join([*pieces, text[copied:]]).decode()


def unreadable() -> RefusedError:
    return RefusedError(
        "This PIVOT must list its columns, as in: PIVOT runs ON model IN ('a', 'b') USING avg(x)"
    )
