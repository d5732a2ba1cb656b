"""The entry that says how a run ended, with its rows if they count."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from msgspec.structs import replace

from labbook.errors import LabbookError, RefusedError
from labbook.ledger.effects import Receipt
from labbook.ledger.record import RULINGS
from labbook.notebook.draft import Draft
from labbook.notebook.message import MAX_TITLE_CHARACTERS, Message, SigningOptions
from labbook.notebook.run_reports import RunInterrupted, RunReport
from labbook.notebook.signed import Signed
from labbook.receipts import Log, ReceiptDetails
from labbook.receipts.details import SETTLED
from labbook.receipts.excerpts import Excerpt
from labbook.receipts.journal import Journal, Plan
from labbook.receipts.masking import Mask
from labbook.receipts.outputs import sources
from labbook.receipts.views import endings
from labbook.tables.options import RecordOptions

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook
    from labbook.readers import Input, Progress
    from labbook.tables.recording import RecordReport

Logs = Sequence[tuple[Log, bytes]]
Stage = Callable[[Draft], "RecordReport"]
_PREFIXES = {"unrecorded": "Not recorded", "failed": "Failed", "interrupted": "Interrupted"}


def record_options(options: Mapping[str, Any]) -> RecordOptions:
    return cast(RecordOptions, {k: v for k, v in options.items() if k in RecordOptions.__optional_keys__})


def message_of(options: Mapping[str, Any]) -> Message:
    signing = {name: value for name, value in options.items() if name not in RecordOptions.__optional_keys__}
    return Message.of(cast(SigningOptions, signing))


def shortened(title: str, characters: int) -> str:
    """Between words: half a secret would be published, and a redaction of the whole would not find it."""
    return title if len(title) <= characters else f"{title[: characters - 3].rpartition(' ')[0]} ..."


class OpenRun:
    """A run that was launched and is not settled. It holds the journal until it is closed."""

    def __init__(
        self,
        book: "Notebook",
        launch_id: str | None,
        name: str,
        subject: str,
        plan: Plan,
        held: Journal | None,
        mask: Mask,
    ) -> None:
        self._book, self._id, self._subject, self._mask = book, launch_id, subject, mask
        self.root = book.root
        self.name = name
        self.plan = plan
        self.journal = held
        self.progress: Progress | None = None

    def close(self) -> None:
        if self.journal:
            self.journal.close()

    def rehearse(self) -> Signed[RunReport]:
        """The dry run of a command, which is not started."""
        with self._book._draft(replace(without_rulings(message_of(self.plan.options)), body=None)) as draft:
            return draft.sign("run", self._subject, RunReport())

    def complete(self, receipt: ReceiptDetails, logs: Logs, rows: "Input | None" = None) -> Signed[RunReport]:
        """Sign the rows with the receipt or, if they are refused, the receipt alone."""
        try:
            return self.settle(receipt, logs, rows)
        except (LabbookError, OSError, KeyboardInterrupt) as error:
            if self._id is None:
                raise
            if isinstance(error, KeyboardInterrupt):
                raise self.interrupt_recording(receipt, logs, signal.SIGINT) from None
            # A refusal may quote rows, so it is a log: a receipt's other fields are published.
            receipt = replace(receipt, ending="unrecorded", problem="Its rows were refused.")
            return self.give_up(receipt, [*logs, self.log_of("refusal", str(error))], str(error))

    def interrupt_recording(self, receipt: ReceiptDetails, logs: Logs, number: int) -> RunInterrupted:
        receipt = replace(receipt, ending="unrecorded", problem="Recording was interrupted.")
        return RunInterrupted(self.give_up(receipt, logs), number)

    def log_of(self, stream: Literal["traceback", "refusal"], text: str) -> tuple[Log, bytes]:
        excerpt = Excerpt()
        excerpt.add(self._mask.secrets.mask(text.encode(errors="replace")))
        content, omitted = excerpt.stored(self._mask)
        return Log(stream, excerpt.size, omitted), content

    def settle(self, receipt: ReceiptDetails, logs: Logs, rows: "Input | None" = None) -> Signed[RunReport]:
        """The rows are those given, or else those of the files that the plan says were written."""
        message = message_of(self.plan.options)
        if receipt.partial:
            message = self._marked(message, "Partial")
        elif receipt.ending == "discarded":
            message = replace(message, title=message.title or f"Discarded: {self._subject}")
        with ExitStack() as stack:
            stage = self._read(message, rows, stack) if rows is not None or self.plan.written else None
            signed = self._sign(message, receipt, logs, stage, None)
        if self.journal and signed.id:
            self.journal.remove()
        return signed

    def give_up(self, receipt: ReceiptDetails, logs: Logs, cause: str | None = None) -> Signed[RunReport]:
        """Sign a receipt with no rows. The journal stays if any are waiting."""
        is_waiting = bool(receipt.logged or self.plan.written)
        advice = f"{cause or receipt.problem} No rows were added."
        if is_waiting and self.journal:
            self.journal.sync()
            what = (
                f"Its logged rows ({receipt.logged:,}) are in {self.journal.path}." if receipt.logged else ""
            )
            advice += (
                f" {what or 'Its output is where the command left it.'} To record the rows: "
                f"`labbook run --recover {self.name}`, which takes the options of `labbook record`. "
                f"To drop them: `labbook run --discard {self.name}`."
            )
        receipt = replace(receipt, problem=self._mask.text(receipt.problem or ""))
        prefix = _PREFIXES[receipt.ending]
        try:
            message = self._marked(message_of(self.plan.options), prefix)
            signed = self._sign(without_rulings(message), receipt, logs, None, advice)
        except (RefusedError, OSError):
            # A link or an attachment that no longer holds must not cost the receipt.
            bare = Message.of({"dry_run": self._id is None})
            signed = self._sign(self._marked(bare, prefix), receipt, logs, None, advice)
        if self.journal and not is_waiting:
            self.journal.remove()
        return signed

    def _read(self, message: Message, rows: "Input | None", stack: ExitStack) -> Stage:
        """Reading may take minutes, so it is done without the ledger's lock."""
        from labbook.tables import recording

        book, table, options = self._book, self.plan.table or "", record_options(self.plan.options)
        with book._draft(message) as rehearsal:
            tables, plan = book._plan_record(rehearsal, table, options)
        for path in (Path(os.path.normpath(self.root / name)) for name in self.plan.written):
            if not path.exists():
                raise RefusedError(
                    f"{path} is gone since the command wrote it. Put it back, or close the run with "
                    f"`labbook run --discard {self.name}`."
                )
        scratch = stack.enter_context(book._cache.scratch())
        rows = sources(self.root, self.plan, scratch) if rows is None else rows
        reading = recording.read_rows(tables, plan, rows, scratch, self.progress)
        written = {(Path(path).name, digest) for path, digest in self.plan.written.items()}
        names = {name for name, _ in written}
        if changed := [
            s.name for s in reading.sources if s.name in names and (s.name, s.sha256) not in written
        ]:
            raise RefusedError(
                f"{changed[0]} has changed since the command wrote it, so the receipt cannot vouch for it. "
                f"Record it with `labbook record`, and close the run with `labbook run --discard {self.name}`."
            )
        return lambda draft: recording.stage_rows(
            draft, *book._plan_record(draft, table, options), reading, self.progress
        )

    def _marked(self, message: Message, prefix: str) -> Message:
        return replace(
            message, title=shortened(f"{prefix}: {message.title or self._subject}", MAX_TITLE_CHARACTERS)
        )

    def _sign(
        self, message: Message, receipt: ReceiptDetails, logs: Logs, stage: Stage | None, advice: str | None
    ) -> Signed[RunReport]:
        with self._book._draft(message) as draft:
            if self._id and receipt.ending != "completed":
                refuse_settled(draft, self._id)
            recorded = stage(draft) if stage else None
            stored = []
            for log, content in logs:
                with suppress(RefusedError):  # The same bytes were redacted from an earlier run.
                    stored.append((log, draft.put(content)))
            receipt = replace(receipt, logs=tuple(log for log, _ in stored))
            if self._id:
                parts = tuple(name for _, name in stored)
                draft.effects.append(Receipt(launch=self._id, details=draft.put_json(receipt), parts=parts))
            report = RunReport(
                launch=self._id and self.name, receipt=receipt, recorded=recorded, advice=advice
            )
            return draft.sign("run", self._subject, report)


def without_rulings(message: Message) -> Message:
    """A run that brings no rows, or only some, replaces nothing."""
    return replace(
        message, links=tuple(link for link in message.links if link[0] not in RULINGS), keep_data=False
    )


def refuse_settled(draft: Draft, launch_id: str) -> None:
    state = draft.before.state
    for end in endings(state, draft.before.objects, launch_id):
        if end.ending in SETTLED:
            raise RefusedError(
                f"{state.name(launch_id)} is {end.ending} already, so nothing of it is waiting."
            )
