"""Runs as readers see them."""

import shlex
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct

from labbook.ledger.effects import Launch, Receipt
from labbook.ledger.objects import Objects
from labbook.phrases import count
from labbook.receipts import journal
from labbook.receipts.details import SETTLED, LaunchDetails, ReceiptDetails
from labbook.state import State

T = TypeVar("T")


class RunReceipt(Struct, frozen=True, kw_only=True):
    """Both ends of a run. `launch` or `end` is None if it was redacted."""

    launch_id: str
    launched_at: str
    launch: LaunchDetails | None
    end: ReceiptDetails | None
    diff: str | None
    """The object that holds the diff."""
    logs: dict[str, str]
    """The object that holds each log that is not empty or redacted."""

    def facts(self) -> list[tuple[str, str]]:
        """A label and a line of text for each thing that it states. None is a log or the diff."""
        launched = _launch_facts(self.launch) if self.launch else [("launch", "(redacted)")]
        return launched + (end_facts(self.end) if self.end else [("receipt", "(redacted)")])


class UnfinishedRun(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    """Both are the launch's."""
    launched_at: str
    state: Literal["running", "unfinished", "failed", "interrupted", "unrecorded"]
    table: str | None
    rows: int
    """Logged and not recorded."""
    recoverable: bool
    """Whether rows or output files are waiting on this machine."""
    journal: str | None
    """Relative to the notebook."""

    def __str__(self) -> str:
        """What happened and what to type."""
        logged = count(self.rows, "logged row")
        if self.state == "running":
            return f"{self.name} is running" + (f", with {logged} so far." if self.rows else ".")
        discard = f"labbook run --discard {self.name}"
        if not self.recoverable:
            where = "it was killed" if self.journal else "it was killed, or is running in another clone"
            return f"{self.name} is unfinished: {where}. Close it with `{discard}`."
        what = {"unfinished": "was killed", "failed": "failed", "interrupted": "was interrupted"}
        waiting = f"{logged} in {self.journal}" if self.rows else "its output"
        return (
            f"{self.name} {what.get(self.state, 'finished')}, leaving {waiting} unrecorded. "
            f"Record with `labbook run --recover {self.name}`, or drop with `{discard}`."
        )


def receipt_of(state: State, objects: Objects, entry_id: str) -> RunReceipt | None:
    """None if the entry is not the end of a launch."""
    receipt = next((effect for effect in state.records[entry_id].effects if type(effect) is Receipt), None)
    if receipt is None:
        return None
    record = state.records[receipt.launch]
    launch = next((effect for effect in record.effects if type(effect) is Launch), Launch())
    end = _load(objects, receipt.details, ReceiptDetails)
    logs = zip(end.logs if end else (), map(objects.current, receipt.parts), strict=False)
    return RunReceipt(
        launch_id=receipt.launch,
        launched_at=record.recorded_at,
        launch=_load(objects, launch.details, LaunchDetails),
        end=end,
        diff=objects.current(launch.parts[0]) if launch.parts else None,
        logs={log.stream: name for log, name in logs if name},
    )


def launch_details(state: State, objects: Objects, launch_id: str) -> LaunchDetails | None:
    launch = next(effect for effect in state.records[launch_id].effects if type(effect) is Launch)
    return _load(objects, launch.details, LaunchDetails)


def endings(state: State, objects: Objects, launch_id: str) -> list[ReceiptDetails]:
    """Oldest first. A redacted one may have added rows, so it counts as completed."""
    return [
        _load(objects, receipt.details, ReceiptDetails) or ReceiptDetails(ending="completed")
        for _, receipt in state.effects(Receipt)
        if receipt.launch == launch_id
    ]


def unfinished_runs(state: State, objects: Objects, notebook: Path) -> list[UnfinishedRun]:
    """Launches with no receipt, and runs whose rows wait on this machine; oldest first."""
    ended = {receipt.launch for _, receipt in state.effects(Receipt)}
    here = set(journal.launches(notebook))
    found = []
    for launch_id, launch in state.effects(Launch):
        if launch_id in ended and launch_id not in here:
            continue
        ends = endings(state, objects, launch_id) if launch_id in ended else []
        if any(end.ending in SETTLED for end in ends):
            continue
        path = journal.path_of(notebook, launch_id)
        details, plan = _load(objects, launch.details, LaunchDetails), journal.read_plan(path)
        rows = journal.count_rows(path)
        last = ends[-1].ending if ends else "unfinished"
        found.append(
            UnfinishedRun(
                id=launch_id,
                name=state.name(launch_id),
                launched_at=state.records[launch_id].recorded_at,
                state="running" if journal.is_held(path) else last,  # type: ignore[arg-type]
                table=details.table if details else None,
                rows=rows,
                recoverable=bool(rows or (plan and plan.written)),
                journal=str(path.relative_to(notebook)) if launch_id in here else None,
            )
        )
    return found


def _load(objects: Objects, name: str | None, type: type[T]) -> T | None:
    return objects.load(name, type) if name and objects.current(name) else None


def command_line(command: tuple[str, ...]) -> str:
    return " ".join(word if word.startswith(("<", "~/")) else shlex.quote(word) for word in command)


def _launch_facts(launch: LaunchDetails) -> list[tuple[str, str]]:
    facts = [("harness" if launch.harness else "command", command_line(launch.command))]
    if launch.folder != ".":
        facts.append(("folder", launch.folder))
    if code := launch.code:
        notes = [f"on {code.branch}"] if code.branch else []
        counts = {"changed": code.changed, "untracked": len(code.untracked) + code.untracked_omitted}
        notes += [f"{number:,} {what}" for what, number in counts.items() if number]
        facts.append(("commit", ", ".join([code.commit[:12] if code.commit else "none yet", *notes])))
    return facts + [("input", f"{given.path} (SHA-256 {given.sha256[:12]})") for given in launch.inputs]


def end_facts(end: ReceiptDetails) -> list[tuple[str, str]]:
    notes = [
        end.ending,
        end.partial and "partial: the rows that it logged before it stopped",
        end.exit_code is not None and f"exit code {end.exit_code}",
        end.signal,
        end.seconds is not None and f"{end.seconds:,.2f} s",
    ]
    facts = [("ending", ", ".join(note for note in notes if note))]
    if end.problem:
        facts.append(("problem", end.problem))
    if end.started_at:
        facts.append(("started", f"{end.started_at[:19].replace('T', ' ')} UTC"))
    if end.platform:
        facts.append(("platform", f"{end.platform}, process {end.pid}"))
    facts += [("input changed", path) for path in end.changed_inputs]
    for output in end.outputs:
        state = f"SHA-256 {output.sha256[:12]}" if output.sha256 else output.state
        state += ", added to an older file" if output.state == "appended" else ""
        facts.append(("artifact" if output.artifact else "output", f"{output.path} ({state})"))
    return facts
