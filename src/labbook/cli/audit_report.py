"""Printing an audit."""

import os
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from labbook.audit.results import CRASH_COLUMN
from labbook.cli.output import say, say_columns, styled
from labbook.phrases import count, cut

if TYPE_CHECKING:
    from labbook.audit import Audit, RowLabel
    from labbook.audit.auditing import Audited
    from labbook.findings.audit_note import AuditNote

_ROWS_SHOWN = 30
_REASON_CHARACTERS = 100


def show_audit(note: "AuditNote") -> None:
    _show_figures(note.facts, note.matrix)
    if note.since:
        say(styled(note.since, fg="yellow"))


def show_audited(report: "Audited", note: "AuditNote | None") -> None:
    from labbook.audit import wording

    if (audit := report.audit) is None:
        say(f"{count(report.drawn, 'row')} would be drawn. Nobody was asked, and nothing was sent.")
        if report.sending:
            say(report.sending)
    elif note:
        show_audit(note)
    else:
        _show_figures(wording.facts(audit), wording.matrix(audit))
    _show_rows("Disagreements", report.disagreements)
    _show_rows("Unlabelled", report.unlabelled)
    for remark in report.remarks:
        say(remark)
    if audit and report.review_file:
        _show_next_steps(audit, shlex.quote(os.path.relpath(report.review_file)))


def _show_figures(facts: Sequence[Sequence[str]], matrix: Sequence[Sequence[str]]) -> None:
    say_columns(facts, indent="  ")
    say()
    say_columns(matrix, indent="  ")


def _show_rows(heading: str, rows: "Sequence[RowLabel]") -> None:
    if not rows:
        return
    say(styled(f"\n{heading}", bold=True))
    cells = (
        (row.key or row.row, f"{row.grade} -> {row.label}" if row.label else row.cause, _brief(row.reason))
        for row in rows[:_ROWS_SHOWN]
    )
    say_columns(cells, indent="  ")
    if len(rows) > _ROWS_SHOWN:
        say(f"  and {len(rows) - _ROWS_SHOWN:,} more, which --json lists")


def _brief(reason: str) -> str:
    return cut(" ".join(reason.split()), _REASON_CHARACTERS)


def _show_next_steps(audit: "Audit", path: str) -> None:
    say(f"\nNo grade has changed. Review {path}, delete the rows that you reject, and then:")
    say(f"  labbook regrade {path} --table {audit.table}")
    if audit.never_happened:
        say(f"  labbook invalidate --table {audit.table} --where {CRASH_COLUMN}")
