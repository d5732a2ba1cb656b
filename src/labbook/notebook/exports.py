"""Giving results back in other forms."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from labbook.arguments import several
from labbook.errors import RefusedError
from labbook.notebook.base import NotebookBase

if TYPE_CHECKING:
    from labbook.exports.contents import Exported
    from labbook.exports.embedding import Embedding

ExportFormat = Literal["duckdb", "parquet", "csv", "eln"]
EXPORT_FORMATS: tuple[ExportFormat, ...] = get_args(ExportFormat)


class ExportOperations(NotebookBase):
    def export(
        self,
        format: ExportFormat,
        path: str | os.PathLike[str],
        *,
        tables: str | Sequence[str] = (),
        findings: str | Sequence[str] = (),
        as_of: str | None = None,
        licence: str | None = None,
        force: bool = False,
    ) -> "Exported":
        """Write the notebook, or only the `tables` and `findings` named. An earlier export is replaced.

        Parquet and CSV make a folder, or a single file if `path` ends in .parquet or .csv. `force` also
        replaces a file that is not known to be an export. `licence` is for an .eln archive.
        """
        from labbook.exports import writing
        from labbook.exports.contents import gather
        from labbook.exports.eln import Crate
        from labbook.ledger.members import member_name

        if format not in EXPORT_FORMATS:
            raise RefusedError(f"{format!r} is not a format. Choose from {', '.join(EXPORT_FORMATS)}.")
        if format == "eln" and (tables or findings):
            raise RefusedError(
                "An .eln archive holds the whole ledger. Export chosen tables as csv or parquet."
            )
        if licence and format != "eln":
            raise RefusedError("Only an .eln archive states a licence. Leave --licence out.")
        target = Path(path).expanduser()
        writing.check_target(format, target, self.root, force=force)
        snapshot = self._snapshot(as_of)
        state, objects = snapshot.state, snapshot.objects
        at = None if as_of is None else state.name(state.heads[0])
        contents = gather(state, snapshot.findings, at, several(tables), several(findings))

        def author(key: str) -> str:
            return member_name(self._ledger.chain.members, self._ledger.chain.records, objects, key)

        crate = Crate(self.root, state, objects, snapshot.findings, author)
        return writing.write(format, contents, target, crate, licence)

    def embed(
        self, *files: str | os.PathLike[str], check: bool = False, as_of: str | None = None
    ) -> "Embedding":
        """Refresh the marked numbers and tables of Markdown and LaTeX files; with `check`, only compare."""
        from labbook.exports.embedding import embed

        return embed(map(Path, files), self._snapshot(as_of).findings, self.root, check=check)
