"""A tool is a Struct of its arguments, so that one definition gives its schema, its checks and its description."""

import inspect
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from labbook.engine import Mode, Result
from labbook.notebook import Notebook

QUERY_SECONDS = 30
REF = "a date (2026-10-26), an entry's name or its start, the start of an id, or `last`"

AsOf = Annotated[str | None, Meta(description=f"Answer as things stood at this entry: {REF}.")]
Offset = Annotated[int, Meta(ge=0, description="How many to pass over first.")]
Limit = Annotated[int, Meta(ge=1, le=1_000, description="The most to give.")]
TableName = Annotated[str, Meta(description="The table's name.")]
FindingName = Annotated[str, Meta(description="The finding's name.")]


class Tool(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """No argument of any tool is a path."""

    tool_name: ClassVar[str]

    def run(self, book: Notebook) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def description(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split())

    @classmethod
    def schema(cls) -> dict[str, Any]:
        schema: dict[str, Any] = msgspec.json.schema_components([cls])[1][cls.__name__]
        return {key: value for key, value in schema.items() if key not in ("title", "description")}


def confined(book: Notebook, sql: str, *, max_rows: int, as_of: str | None = None) -> Result:
    return book.query(sql, as_of=as_of, max_rows=max_rows, mode=Mode.CONFINED, seconds=QUERY_SECONDS)
