"""Finding, making and opening a notebook."""

import os
from pathlib import Path

from labbook.errors import RefusedError
from labbook.notebook.audits import AuditOperations
from labbook.notebook.base import Chooser
from labbook.notebook.entries import EntryOperations
from labbook.notebook.exports import ExportOperations
from labbook.notebook.findings import FindingOperations
from labbook.notebook.publishing import SiteOperations
from labbook.notebook.queries import QueryOperations
from labbook.notebook.runs import RunOperations
from labbook.notebook.status import StatusOperations
from labbook.notebook.tables import TableOperations
from labbook.notebook.team import TeamOperations

PathLike = str | os.PathLike[str]


class Notebook(
    EntryOperations,
    TableOperations,
    RunOperations,
    QueryOperations,
    FindingOperations,
    StatusOperations,
    TeamOperations,
    SiteOperations,
    ExportOperations,
    AuditOperations,
):
    """A notebook folder. Each call sees what other processes have signed since the last."""


def open(path: PathLike = ".", *, key: PathLike | None = None, choose: Chooser | None = None) -> Notebook:
    """The notebook in `path` or in the nearest folder above it.

    `key` is the SSH key that signs, if not the usual one. `choose` picks an entry when a REF names several.
    """
    start = Path(path).expanduser().resolve()
    if not start.is_dir():
        raise RefusedError(f"{path} is not a folder. Make a notebook there with `labbook init {path}`.")
    for folder in (start, *start.parents):
        if (folder / "ledger" / "records").is_dir():
            return Notebook(folder, key=Path(key) if key else None, choose=choose)
    raise RefusedError(
        f"There is no notebook in {start} or above it. Make one with `labbook init`, or name one with `-C DIR`."
    )


def init(
    path: PathLike = ".",
    *,
    title: str | None = None,
    example: bool = False,
    open: bool = False,
    workflow: bool = False,
    key: PathLike | None = None,
) -> Notebook:
    """Start a notebook, and a git repository if the folder is not in one. Files that are there are kept.

    In an `open` notebook any key joins with its first entry. `workflow` adds a GitHub Actions workflow
    that publishes the site.
    """
    from labbook.notebook import founding

    book = Notebook(Path(path).expanduser().resolve(), key=Path(key) if key else None)
    founding.found(
        book, title=title or ("Example notebook" if example else None), open=open, workflow=workflow
    )
    if example:
        from labbook.notebook.example import fill

        fill(book)
    return book
