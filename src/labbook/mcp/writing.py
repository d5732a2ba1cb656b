"""The tools that sign. They exist only with --write."""

import time
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import asdict

from labbook.engine.limits import MAX_FINDING_ROWS
from labbook.engine.quoting import identifier
from labbook.errors import RefusedError
from labbook.mcp import tool
from labbook.mcp.tool import REF, FindingName, TableName, Tool, confined
from labbook.notebook import Notebook, Signed
from labbook.notebook.entries import WrittenKind

MAX_ROWS = 100_000

# Objects only: the readers would take a string for the name of a file.
Rows = Annotated[
    list[dict[str, Any]], Meta(min_length=1, max_length=MAX_ROWS, description="One object a row.")
]
Refs = str | tuple[str, ...]
Columns = str | list[str] | None


class _Signing(Tool, frozen=True, kw_only=True):
    title: Annotated[str | None, Meta(description="The entry's title, on one line.")] = None
    body: Annotated[
        str | None,
        Meta(
            description='Markdown. Never type a result: quote it, as in {{ finding("name", model="a").rate }}.'
        ),
    ] = None
    date: Annotated[str | None, Meta(description="The day it is about: YYYY-MM-DD. Default: today.")] = None
    overturns: Annotated[
        Refs, Meta(description=f"Entries that were wrong, to withdraw with their rows. Each is {REF}.")
    ] = ()
    supersedes: Annotated[Refs, Meta(description="Entries that this replaces, without fault.")] = ()
    supplements: Annotated[Refs, Meta(description="Entries that this adds to or qualifies.")] = ()
    relies_on: Annotated[Refs, Meta(description="Entries that this rests on.")] = ()
    reinstates: Annotated[Refs, Meta(description="Withdrawn entries that were right after all.")] = ()
    keep_data: Annotated[bool, Meta(description="Withdraw the other entry's words, not its rows.")] = False
    dry_run: Annotated[bool, Meta(description="Give what would happen, and write nothing.")] = False

    def run(self, book: Notebook) -> dict[str, Any]:
        signed = self.sign(book, {name: value for name, value in asdict(self).items() if value is not None})
        moves = [asdict(move) | {"summary": move.summary} for move in signed.moves or ()]
        return asdict(signed) | {"moves": moves}

    def sign(self, book: Notebook, arguments: dict[str, Any]) -> Signed[Any]:
        raise NotImplementedError


class Record(_Signing, frozen=True, kw_only=True):
    """Sign a run: append rows to a result table, which its first run creates. Rows that repeat rows in force
    are refused, so that nothing counts twice."""

    tool_name = "record"
    table: TableName
    rows: Rows
    key: Annotated[Columns, Meta(description="For a new table: the columns that identify a row.")] = None
    outcome: Annotated[str | None, Meta(description="For a new table: the column being measured.")] = None
    unit: Annotated[
        str | None, Meta(description="For a new table: rows that share this column are not independent.")
    ] = None
    invalid_when: Annotated[
        str | None, Meta(description="For a new table: a SQL condition that means the trial never happened.")
    ] = None
    update: Annotated[str | None, Meta(description="An earlier run that these rows extend or edit.")] = None
    append: Annotated[bool, Meta(description="Rows that repeat earlier ones really are new trials.")] = False
    exhaustive: Annotated[bool, Meta(description="The rows are a whole population, not a sample.")] = False

    def sign(self, book: Notebook, arguments: dict[str, Any]) -> Signed[Any]:
        return book.record(**arguments)


class NewEntry(_Signing, frozen=True, kw_only=True):
    """Sign a note, decision, plan or correction. With `overturns` it withdraws a wrong entry and all its rows,
    and gives the before and after of each finding that moves. Nothing signed can be deleted."""

    tool_name = "new_entry"
    title: Annotated[str, Meta(min_length=1, description="The entry's title, on one line.")]
    kind: Annotated[
        WrittenKind | None, Meta(description="Default: a correction if it overturns, else a note.")
    ] = None

    def sign(self, book: Notebook, arguments: dict[str, Any]) -> Signed[Any]:
        return book.new_entry(arguments.pop("title"), **arguments)


class Invalidate(_Signing, frozen=True, kw_only=True):
    """Sign that some trials never happened (a dropped connection, say), so that they leave every count. A
    failure of the system under test is not invalid."""

    tool_name = "invalidate"
    table: TableName
    where: Annotated[str, Meta(description="A SQL condition on the table's valid rows.")]

    def sign(self, book: Notebook, arguments: dict[str, Any]) -> Signed[Any]:
        # Tried first under the time limit, which the correction itself does not have.
        confined(book, f"SELECT count(*) FROM {identifier(self.table)} WHERE {self.where}\n", max_rows=1)
        return book.invalidate(**arguments)


class Regrade(_Signing, frozen=True, kw_only=True):
    """Sign new values for cells of recorded rows. Each of `rows` holds the columns that name one row (`_row`,
    the table's key, or `on`) and the new values. Rows that it does not mention stay as they are."""

    tool_name = "regrade"
    table: TableName
    rows: Rows
    on: Annotated[Columns, Meta(description="The columns to match rows on, if not the key.")] = None
    blanks: Annotated[
        Literal["keep", "clear"] | None, Meta(description="What a null does to a cell that has a value.")
    ] = None
    new_columns: Annotated[bool, Meta(description="The rows are meant to hold only new columns.")] = False

    def sign(self, book: Notebook, arguments: dict[str, Any]) -> Signed[Any]:
        return book.regrade(**arguments)


class RecordFinding(_Signing, frozen=True, kw_only=True):
    """Sign a finding, or a new version of one: a query whose result follows every later correction. In a new
    version, what is left out stays as it is."""

    tool_name = "record_finding"
    name: FindingName
    title: Annotated[str | None, Meta(description="The finding's statement.")] = None
    sql: Annotated[str | None, Meta(description="One SELECT on the notebook's tables.")] = None
    claim: Annotated[
        str | None, Meta(description="A SQL condition on the result, such as exceeds(rate, 0.5).")
    ] = None
    prose: Annotated[str | None, Meta(description="Markdown that explains the finding.")] = None
    limits: Annotated[list[str] | None, Meta(description="What the finding does not show.")] = None
    post_hoc: Annotated[bool | None, Meta(description="It was thought of after seeing the data.")] = None

    def sign(self, book: Notebook, arguments: dict[str, Any]) -> Signed[Any]:
        copies = book.finding_copies()
        if self.name.lower() in (*copies.unsigned, *copies.conflicted, *copies.unreadable):
            raise RefusedError(
                f"The user has unsigned edits to {self.name}. Ask them to sign or drop those first."
            )
        if self.sql is None and f"findings.{self.name.lower()}" not in book.sql_names():
            raise RefusedError(f"There is no finding {self.name} yet, so give its `sql` and `title`.")
        if self.sql:
            _refuse_if_slow(book, self.sql)
        return book.record_finding(arguments.pop("name"), **arguments)


def _refuse_if_slow(book: Notebook, sql: str) -> None:
    """A finding has no time limit, and runs for every reader. Other faults are left for the recording to name."""
    started = time.monotonic()
    try:
        confined(book, sql, max_rows=MAX_FINDING_ROWS)
    except RefusedError:
        if time.monotonic() - started >= tool.QUERY_SECONDS:
            raise


TOOLS: tuple[type[Tool], ...] = (Record, NewEntry, Invalidate, Regrade, RecordFinding)
