"""Removing what must not stay, without breaking the chain."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Unpack

from labbook.arguments import several
from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.ledger.chain import object_names
from labbook.notebook.base import NotebookBase
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from labbook.notebook.redacted import Redacted
    from labbook.notebook.redactions import Redactor
    from labbook.redaction.entries import Piece

_MIN_HASH_START = 8


class RedactionOperations(NotebookBase):
    """Each takes the reason as its `title`, which is published. None can be undone; try `dry_run` first."""

    def redact_text(self, text: str, /, **options: Unpack[SigningOptions]) -> "Signed[Redacted]":
        """Remove each line of `text` wherever it occurs. The text itself is stored nowhere."""
        with self._redactor(options) as redactor:
            return redactor.carry_out(redactor.planner.text(text))

    def redact_entry(
        self,
        ref: str,
        *,
        only: "Collection[Piece]" = (),
        attachments: Collection[str] = (),
        **options: Unpack[SigningOptions],
    ) -> "Signed[Redacted]":
        """Remove an entry's title, prose, attachments and logs, or `only` some, or the `attachments` named."""
        from labbook.redaction.entries import PIECES

        only, attachments = several(only), several(attachments)
        if unknown := set(only) - set(PIECES):
            raise RefusedError(
                f"An entry has no {min(unknown)!r} to redact. Choose from {', '.join(PIECES)}."
            )
        with self._redactor(options) as redactor:
            entry_id = self._resolve(self._current().state, ref)
            pieces = only if only or attachments else PIECES
            return redactor.carry_out(redactor.planner.entry(entry_id, pieces, attachments))

    def redact_cells(
        self, table: str, columns: str | Sequence[str], where: str, **options: Unpack[SigningOptions]
    ) -> "Signed[Redacted]":
        """Blank `columns` in every version of the rows that meet the SQL condition, which is not stored."""
        with self._redactor(options) as redactor:
            now = self._current()
            plan = redactor.planner.cells(now.tables, now.findings.catalog, table, several(columns), where)
            return redactor.carry_out(plan)

    def redact_object(self, name: str, **options: Unpack[SigningOptions]) -> "Signed[Redacted]":
        """Sign that an object is gone for good: the way on when one is lost and no clone has it."""
        ledger = self._ledger
        lost = [problem.path.rpartition("/")[2] for problem in ledger.problems(objects=True)]
        start = name.rpartition("/")[2]
        named = object_names(ledger.found) - ledger.objects.tombstones.keys()
        found = [n for n in named if n.startswith(start) and len(start) >= _MIN_HASH_START]
        if len(found) != 1:
            raise RefusedError(
                f"{name} names no one object here. Give {_MIN_HASH_START} or more characters of its hash."
            )
        ledger.given_up = [*found, *lost]
        try:
            with self._redactor(options, numbers=not lost) as redactor:
                if found[0] not in lost and redactor.planner.held[found[0]].role in ("details", "numbers"):
                    raise RefusedError(
                        "Tables and findings need that object. Remove text from it with --text."
                    )
                return redactor.carry_out(redactor.planner.given({found[0]: None}), with_numbers=not lost)
        finally:
            del self._ledger  # It has taken the lost objects for redacted.

    def settle_redactions(self, **options: Unpack[SigningOptions]) -> "Signed[Redacted]":
        """Where merged branches redacted one object differently, keep only what all of them kept."""
        from labbook.redaction.rivals import settlements

        options = {**options, "title": options.get("title") or "Join the redactions of merged branches"}
        with self._redactor(options, numbers=False) as redactor:
            common = settlements(self._ledger.chain, self._ledger.objects, redactor.parquet)
            if not common:
                raise RefusedError("No redactions disagree, so there is nothing to settle.")
            return redactor.carry_out(redactor.planner.given(common), with_numbers=False)

    @contextmanager
    def _redactor(self, options: SigningOptions, *, numbers: bool = True) -> "Iterator[Redactor]":
        from labbook.notebook.redactions import Redactor

        message = Message.of(options)
        # The notebook's own lock keeps out a build, which could publish the text after the site was deleted.
        with files.locked(self.root), self._ledger.lock():
            self._ledger.refresh(objects=numbers)
            with self._draft(message) as draft:
                yield Redactor(self, draft)
            if not message.dry_run:
                self._cache.clear_everywhere(self._ledger.chain.notebook)
                self.__dict__.pop("_store", None)
                self._folded = None
