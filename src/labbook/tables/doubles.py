"""Finds equal rows in bounded memory: hashes pick out the suspects, and only those are compared in full."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from labbook.engine.quoting import identifier
from labbook.tables.scans import listed, sql

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

ROWS_A_PASS = 25_000_000
SUSPECTS_A_ROUND = 200_000
_VALUE_CHARACTERS = 60


def suspects(
    cursor: "Connection", names: Sequence[str], rows: int, one: str, other: str = "", *, at_once: bool = False
) -> Iterator[str]:
    """Conditions that, between them, hold for each row of `one` whose named columns may equal another row's.

    That is another row of `one`, or a row of `other` if it is given. Each holds only until the next is asked for.
    A caller that stops at the first real double gets them a few at a time; one that needs all asks `at_once`.
    """
    hashed = f"hash({listed(names)})"
    for share in shares(hashed, rows // ROWS_A_PASS + 1):
        query = sql(
            "shared_hashes" if other else "repeated_hashes", hashed=hashed, share=share, one=one, other=other
        )
        [(found,)] = cursor.execute(f"CREATE OR REPLACE TEMP TABLE suspects AS {query}").fetchall()
        step = found + 1 if at_once else SUSPECTS_A_ROUND
        for start in range(0, found, step):
            yield f"{hashed} IN (SELECT hashed FROM suspects ORDER BY hashed LIMIT {step} OFFSET {start})"


def shares(hashed: str, passes: int) -> list[str]:
    """Conditions that split rows by a hash, so that each pass holds only its share in memory."""
    return [f"{hashed} % {passes} = {number}" for number in range(passes)] if passes > 1 else ["true"]


def equal(names: Sequence[str], one: str, other: str) -> str:
    return " AND ".join(
        f"{one}.{name} IS NOT DISTINCT FROM {other}.{name}" for name in map(identifier, names)
    )


def as_text(names: Sequence[str]) -> str:
    """SQL for a list of a row's values, for `described`."""
    return "[" + ", ".join(f"{identifier(name)}::VARCHAR" for name in names) + "]"


def described(names: Sequence[str], values: Sequence[str | None]) -> str:
    shown = (
        "NULL" if v is None else v[:_VALUE_CHARACTERS] + "..." * (len(v) > _VALUE_CHARACTERS) for v in values
    )
    return ", ".join(f"{name}={value}" for name, value in zip(names, shown, strict=True))
