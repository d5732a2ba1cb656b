"""Signs a redaction, then clears away every other copy that labbook made.

The record comes first. Whatever a crash leaves after it, the next command deletes the objects and caches, and the
same `redact` mends the working copies.
"""

from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec.structs import replace

from labbook.errors import CheckFailedError, RefusedError
from labbook.findings import Move, copies
from labbook.ledger import files
from labbook.ledger.chain import object_names
from labbook.ledger.effects import Amend, Batch, Redact
from labbook.ledger.problems import object_path
from labbook.ledger.restoring import Archive
from labbook.notebook import redacted_files
from labbook.notebook.draft import Draft
from labbook.notebook.redacted import Place, Redacted
from labbook.notebook.signed import Signed
from labbook.notebook.signers import must_join
from labbook.redaction.parquet import Parquet
from labbook.redaction.plan import Plan, Planner
from labbook.redaction.search import Search
from labbook.redaction.secret import Secret
from labbook.site.scaffold import remove_built

if TYPE_CHECKING:
    from labbook.notebook.base import NotebookBase

_NO_REASON = "Removed; no reason given"


class Redactor:
    def __init__(self, book: "NotebookBase", draft: Draft) -> None:
        must_join(book._ledger.chain.members, book._signer.key)
        self.parquet = Parquet(draft.scratch)
        self.planner = Planner(
            draft.before.state, draft.before.objects, book._ledger.chain.tombstones.rivals, self.parquet
        )
        self._book, self._draft, self._before = book, draft, draft.before

    def carry_out(self, plan: Plan, *, with_numbers: bool = True) -> Signed[Redacted]:
        """`with_numbers` is false where the ledger fails until this is signed, so that there is no before."""
        book, draft, before, root = self._book, self._draft, self._before, self._book.root
        if draft.message.attach or plan.traces.is_in(f"{draft.message.title}\n{draft.message.body}"):
            raise RefusedError(
                "The reason is published, so it may neither quote what is redacted nor have attachments."
            )
        search = Search(before.objects, self.parquet, plan.traces)
        unnamed = redacted_files.unnamed_objects(root, object_names(book._ledger.chain.records))
        leftovers = redacted_files.files_holding(root, search, unnamed)
        if not (plan.replacements or plan.entry or leftovers or redacted_files.files_holding(root, search)):
            raise RefusedError(
                "Nothing in the notebook holds that, so nothing was removed. The text must match exactly."
            )
        successors = {name: self._stage(content) for name, content in plan.replacements.items()}
        successors = {name: successor for name, successor in successors.items() if name != successor}
        draft.effects += (Redact(object=name, replacement=successors[name]) for name in sorted(successors))
        if with_numbers and successors:
            draft.moves = self._moves(plan, successors)
        owners = self._owners(plan.replacements)
        findings = redacted_files.findings_of(before, owners)
        unedited = [n for n in findings if not (with_numbers and copies.is_edited(root, before.findings, n))]
        if successors:
            signed = draft.sign("redaction", _NO_REASON, None)
        else:
            signed = Signed(
                id=None, name="", kind="redaction", title="", date=draft.message.date, links=(), moves=None,
                needs_review=(), dry_run=draft.message.dry_run, report=None,
            )  # fmt: skip
        if not signed.dry_run:
            remove_built(root)
            for path in (*leftovers, root / "ledger" / ".incoming"):
                path.unlink(missing_ok=True)
            files.sync_folder(before.objects.folder)
            self._mend_copies(
                plan, () if with_numbers else self._owners(plan.replacements, "wording"), unedited
            )
        report = self._report(plan, successors, redacted_files.files_holding(root, search))
        return cast(Signed[Redacted], replace(signed, report=report))

    def _stage(self, content: bytes | Path | None) -> str | None:
        if content is None:
            return None
        name = sha256(content).hexdigest() if isinstance(content, bytes) else files.hash_file(content)
        if name in self._before.objects.tombstones:
            return self._before.objects.current(name)
        if isinstance(content, bytes):
            (self._draft.scratch / name).write_bytes(content)
        return self._draft.put(self._draft.scratch / name if isinstance(content, bytes) else content)

    def _moves(self, plan: Plan, successors: dict[str, str | None]) -> tuple[Move, ...]:
        """A redaction can change numbers, so it signs their before and after as a correction does."""
        before = self._before
        staged = {name: path for name, path in self._draft.staged.items() if isinstance(path, Path)}
        objects = before.objects.with_tombstones({**before.objects.tombstones, **successors}).with_staged(
            staged
        )
        after = before.at(before.state, objects)
        loses_rows = any(self._is(name, "rows") for name, successor in successors.items() if not successor)
        if before.state.effects(Batch) and not loses_rows:
            after.tables.check_change(before.tables)
        if not before.state.finding_names():
            return ()
        moves = tuple(
            _without_values(move, plan.values, plan.secret.marker)
            for move in after.findings.moves_since(before.findings)
        )
        # Unlike `plan.traces`, this leaves whole cells to `_without_values`.
        traces = Secret(plan.traces.texts, plan.secret.marker)
        stored = msgspec.json.decode(msgspec.json.encode(moves))
        scrubbed = plan.secret.scrub_json(traces.scrub_json(stored))
        return msgspec.json.decode(msgspec.json.encode(scrubbed), type=tuple[Move, ...])

    def _mend_copies(self, plan: Plan, reworded: Collection[str], findings: Collection[str]) -> None:
        root = self._book.root
        after = self._book._current()
        redacted_files.rename_copies(root, after)
        redacted_files.scrub_copies(root, plan.secret)
        if plan.entry:
            redacted_files.reword_copy(root, after, plan.entry)
        with suppress(CheckFailedError):  # Other objects are damaged too; `verify` names them.
            redacted_files.rewrite_copies(root, after, reworded, findings)

    def _report(self, plan: Plan, successors: dict[str, str | None], other_files: list[Path]) -> Redacted:
        root, archive = self._book.root, Archive(self._book.root)
        state = self._book._current().state
        commits = (archive.first_commit(object_path(name)) for name in successors)
        named = [
            name
            for record in state.records.values()
            for effect in record.effects
            if (name := getattr(effect, "table", None) or getattr(effect, "finding", None))
            and plan.traces.is_in(name)
        ]

        def places(names: Collection[str]) -> tuple[Place, ...]:
            found = ((name, self.planner.held[name]) for name in names)
            return tuple(
                Place(
                    name, held.role, tuple(dict.fromkeys(state.name(self._entry_of(i)) for i in held.records))
                )
                for name, held in found
            )

        return Redacted(
            removed=places([name for name, successor in successors.items() if successor is None]),
            replaced=places([name for name, successor in successors.items() if successor]),
            remaining=places(plan.remaining),
            not_searched=places(plan.opaque),
            signed_names=tuple(dict.fromkeys(named)),
            files=tuple(str(path.relative_to(root)) for path in other_files),
            commits=tuple(dict.fromkeys(filter(None, commits))),
        )

    def _is(self, name: str, role: str) -> bool:
        return self.planner.held[name].role == role

    def _owners(self, names: Collection[str], role: str | None = None) -> set[str]:
        return {
            i for name in names if not role or self._is(name, role) for i in self.planner.held[name].records
        }

    def _entry_of(self, record_id: str) -> str:
        effects = self._before.state.records[record_id].effects
        return next((effect.target for effect in effects if isinstance(effect, Amend)), record_id)


def _without_values(move: Move, values: Collection[str], marker: str) -> Move:
    """A finding may have shown a redacted cell as it was."""

    def hidden(value: object) -> bool:
        return str(value) in values

    rows = (
        replace(
            row,
            key={name: marker if hidden(value) else value for name, value in row.key.items()},
            changes=tuple(replace(c, before=marker) if hidden(c.before) else c for c in row.changes),
        )
        for row in move.rows
    )
    return replace(move, rows=tuple(rows))
