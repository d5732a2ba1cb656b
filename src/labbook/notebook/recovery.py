"""Settling a run that did not record its rows: they are recorded after all, or dropped."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger.effects import Receipt
from labbook.ledger.record import RULINGS
from labbook.notebook.endings import OpenRun, refuse_settled
from labbook.notebook.launches import subject_of
from labbook.notebook.message import Message
from labbook.notebook.run_reports import RunReport
from labbook.notebook.signed import Signed
from labbook.receipts import ReceiptDetails, journal
from labbook.receipts.journal import Journal, Plan
from labbook.receipts.masking import Mask
from labbook.receipts.rows import logged_rows
from labbook.receipts.views import endings, launch_details

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook

_FOR_WHOLE_RUNS = (*RULINGS, "keep_data", "exhaustive", "update")
_KILLED = ReceiptDetails(ending="failed", problem="It was killed before it could sign a receipt.")


def recover(book: "Notebook", ref: str, table: str | None, options: Mapping[str, Any]) -> Signed[RunReport]:
    with _reopened(book, ref) as (run, earlier):
        plan, logged = run.plan, _logged(run)
        if not (run.journal and (logged or plan.written)):
            raise RefusedError(
                f"{run.name} left no rows in this copy of the notebook. Close it with "
                f"`labbook run --discard {run.name}`."
            )
        partial = plan.partial if plan.written else earlier.ending != "unrecorded" or logged != earlier.logged
        # Some of a run's rows are not a whole population, and replace nothing, unless the user now says so.
        planned = {k: v for k, v in plan.options.items() if not (partial and k in _FOR_WHOLE_RUNS)}
        given = {name: value for name, value in options.items() if value not in (None, False, (), [], {})}
        run.progress = given.pop("progress", None)
        run.plan = replace(plan, table=table or plan.table, options=planned | given)
        receipt = replace(
            earlier,
            ending="recovered",
            partial=partial,
            logged=logged or None,
            problem=earlier.problem if partial else None,
        )
        return run.settle(receipt, (), logged_rows(run.journal.path) if logged else None)


def discard(book: "Notebook", ref: str, options: Mapping[str, Any]) -> Signed[RunReport]:
    with _reopened(book, ref) as (run, earlier):
        run.plan = Plan(table=None, options=dict(options))
        return run.settle(replace(earlier, ending="discarded", logged=_logged(run) or None), ())


@contextmanager
def _reopened(book: "Notebook", ref: str) -> Iterator[tuple[OpenRun, ReceiptDetails]]:
    """The run, and what is known of how it ended. `ref` names its launch or its receipt."""
    with book._draft(Message.of({})) as draft:
        state, objects = draft.before.state, draft.before.objects
        named = book._resolve(state, ref)
        record = state.records[named]
        launch_id = next((effect.launch for effect in record.effects if type(effect) is Receipt), named)
        if state.records[launch_id].kind != "launch":
            raise RefusedError(
                f"{state.name(named)} is not a launch. `labbook run --unfinished` lists those."
            )
        refuse_settled(draft, launch_id)
        ends = endings(state, objects, launch_id)
        path = journal.path_of(book.root, launch_id)
        held = Journal(path) if path.exists() else None
        subject = subject_of(launch_details(state, objects, launch_id))
    plan, mask = journal.read_plan(path) or Plan(table=None), Mask(book.root, Path.cwd(), ())
    with closing(OpenRun(book, launch_id, state.name(launch_id), subject, plan, held, mask)) as run:
        yield run, ends[-1] if ends else plan.receipt or _KILLED


def _logged(run: OpenRun) -> int:
    return journal.count_rows(run.journal.path) if run.journal else 0
