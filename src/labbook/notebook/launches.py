"""The record that is signed before a run starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from labbook import engine
from labbook.errors import RefusedError
from labbook.ledger.effects import Launch
from labbook.ledger.record import LINK_TYPES
from labbook.notebook.endings import OpenRun, message_of, record_options, shortened
from labbook.notebook.links import make_links
from labbook.notebook.message import Message
from labbook.receipts import Code, LaunchDetails, journal
from labbook.receipts.inputs import Inputs
from labbook.receipts.journal import Journal, Plan
from labbook.receipts.masking import mask_for
from labbook.receipts.views import command_line

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook
    from labbook.tables.recording import RecordPlan

_TITLE_CHARACTERS = 80


class Request(Struct, frozen=True, kw_only=True):
    """Every path is absolute."""

    command: tuple[str, ...]
    folder: Path
    table: str | None
    options: Mapping[str, Any]
    inputs: Sequence[Path]
    outputs: Sequence[Path] = ()
    artifacts: Sequence[Path] = ()
    harness: bool = False


class Preparation:
    """Refuses all that can be known to fail, and gathers what the launch will state. It writes nothing."""

    def __init__(self, book: "Notebook", request: Request) -> None:
        self._book, self._request = book, request
        self.message = message_of(request.options)
        self.mask = mask = mask_for(book.root, request.folder, request.command)
        self.recording: RecordPlan | None = None
        self.plan = self._rehearse()
        self.inputs = Inputs(request.inputs, mask)
        checkout = book._worktrees.describe(request.folder, [*request.outputs, *request.artifacts], mask)
        self._diff = checkout.diff
        self._details = self._describe(checkout.code)

    def launch(self) -> "OpenRun":
        """After a dry run there is no launch, and no journal."""
        book, plan = self._book, self.plan
        subject, program = subject_of(self._details), self._details.command[0].rpartition("/")[2]
        title = shortened(f"Launch: {self.message.title or self.plan.table or program}", _TITLE_CHARACTERS)
        with book._draft(Message.of({"date": self.message.date, "dry_run": self.message.dry_run})) as draft:
            self._refuse_shared_outputs()
            try:
                parts = (draft.put(self._diff),) if self._diff else ()
            except RefusedError:  # An excerpt is never too long, so it has a tombstone.
                raise RefusedError(
                    "The uncommitted changes are the very ones that were redacted from an earlier run, and "
                    "the launch would store them again. Commit or change what `git diff HEAD` shows."
                ) from None
            draft.effects.append(Launch(details=draft.put_json(self._details), parts=parts))
            if not self.message.dry_run:
                journal.prepare(book.root)
            signed = draft.sign("launch", title, None)
            held = Journal(journal.path_of(book.root, signed.id), plan) if signed.id else None
        run = OpenRun(book, signed.id, signed.name, subject, plan, held, self.mask)
        run.progress = self._request.options.get("progress")
        return run

    def _rehearse(self) -> Plan:
        """REFs are settled now: by the end, `last` may be another run."""
        book, request, message = self._book, self._request, self.message
        options = {name: value for name, value in request.options.items() if name != "progress"}
        with book._draft(message) as draft:
            if request.table is not None:
                tables, self.recording = book._plan_record(draft, request.table, record_options(options))
                options["update"] = self.recording.updates
                if (condition := self.recording.rules.invalid_when) and not tables.batches(request.table):
                    engine.fingerprint(condition)  # Its columns are not known yet, but it must parse.
            if message.body and "{{" in message.body:
                _check_calls(message.body, draft.before.state.finding_names())
            make_links(draft.before.state, draft.targets, (), message.keep_data)
            options |= {kind: [ref for type, ref in draft.targets if type == kind] for kind in LINK_TYPES}
        options |= {"date": message.date, "attach": [str(path.absolute()) for path in message.attach]}
        outputs = tuple(os.path.relpath(path, book.root) for path in request.outputs)
        return Plan(
            table=self.recording.table if self.recording else None,
            options=_storable(options),
            outputs=outputs,
        )

    def _describe(self, code: Code | None) -> LaunchDetails:
        request, mask = self._request, self.mask
        return LaunchDetails(
            command=tuple(map(mask.argument, request.command)),
            folder=mask.folder,
            harness=request.harness,
            table=self.plan.table,
            inputs=self.inputs.fingerprints,
            outputs=tuple(map(mask.path, request.outputs)),
            artifacts=tuple(map(mask.path, request.artifacts)),
            code=code,
        )

    def _refuse_shared_outputs(self) -> None:
        root = self._book.root
        for launch_id in journal.launches(root) if self.plan.outputs else ():
            path = journal.path_of(root, launch_id)
            other = journal.read_plan(path) if journal.is_held(path) else None
            for theirs in (Path(os.path.normpath(root / name)) for name in (other.outputs if other else ())):
                if any(
                    mine.is_relative_to(theirs) or theirs.is_relative_to(mine)
                    for mine in self._request.outputs
                ):
                    raise RefusedError(
                        f"Another run ({launch_id[:12]}) is writing to {theirs}, and each would record the "
                        "other's rows. Give this one an output of its own."
                    )


def _storable(options: dict[str, Any]) -> dict[str, Any]:
    """Text and flags are kept as they are, so that a command with no rows never loads the readers."""
    given = (value for value in options.values() if type(value) not in (tuple, list, dict) or value)
    if all(type(value) in (str, bool, NoneType) for value in given):
        return options
    from labbook.readers.python_rows import builtin

    try:
        return dict(builtin(options))
    except (TypeError, ValueError) as error:
        raise RefusedError(f"An option of this run cannot be stored: {error}.") from None


def _check_calls(prose: str, findings: list[str]) -> None:
    """Their numbers may need this run's rows, but each must name a finding."""
    from labbook.findings import calls

    for start, end in calls.spans(prose):
        try:
            if (name := calls.parse(prose[start + 2 : end - 2]).finding) not in findings:
                raise RefusedError(f"There is no finding {name}; `labbook findings` lists them.")
        except RefusedError as error:
            raise RefusedError(f"{prose[start:end]} gives no number. {error}") from None


def subject_of(launch: LaunchDetails | None) -> str:
    """The title of a run that was given none."""
    if launch is None or launch.harness:
        return f"Run into {launch.table}" if launch else "Run"
    program, *arguments = launch.command
    line = " ".join(command_line((program.rpartition("/")[2], *arguments)).split())
    return shortened(f"Run {line}", _TITLE_CHARACTERS)
