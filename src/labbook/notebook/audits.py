"""Auditing a grader, and having Claude draft a correction."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger.effects import Audit
from labbook.notebook.base import NotebookBase
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import Signed
from labbook.notebook.snapshot import Snapshot

if TYPE_CHECKING:
    from labbook.audit.auditing import Audited
    from labbook.audit.claude import Consent
    from labbook.audit.drafting import Drafted
    from labbook.audit.request import AuditOptions
    from labbook.audit.signed_audits import SignedAudits
    from labbook.findings.audit_note import AuditNote

    class SignedAuditOptions(AuditOptions, SigningOptions, total=False):
        pass


def audits_in(snapshot: Snapshot) -> "SignedAudits":
    from labbook.audit.signed_audits import SignedAudits

    return SignedAudits(snapshot.state, snapshot.objects, snapshot.cache, lambda: snapshot.findings)


class AuditOperations(NotebookBase):
    def audit(self, table: str, **options: "Unpack[SignedAuditOptions]") -> "Signed[Audited]":
        """Label rows blind to their grade, and sign how often the grade is wrong. No grade changes.

        The labels come from `truth` (a file or rows), from `claude` (a `labbook.audit.Claude`) or from `ask`
        (a function that puts a `Question` to a person). The report names a file that `regrade` takes.
        """
        from labbook.audit.auditing import carry_out
        from labbook.audit.request import AuditOptions
        from labbook.audit.results import ROWS_A_PART

        signing: dict[str, Any] = dict(options)
        own = cast(AuditOptions, {n: signing.pop(n) for n in AuditOptions.__optional_keys__ if n in signing})
        message = self._rehearsed(Message.of(cast(SigningOptions, signing)))
        tables = self._snapshot().tables
        digest = tables.digest(table)
        # Labelling may take hours, so other writers are not kept waiting for it.
        report, rows = carry_out(tables, table, own, signer=self._signer.key, dry_run=message.dry_run)
        with self._draft(message) as draft:
            if (audit := report.audit) is None:
                return draft.sign("note", f"Audit of {table}", report)
            if draft.before.tables.digest(table) != digest:
                raise RefusedError(
                    f"{audit.table} changed during the audit, so nothing was signed. Run it again: "
                    "the labels so far are kept."
                )
            parts = (draft.put_json(rows[i : i + ROWS_A_PART]) for i in range(0, len(rows), ROWS_A_PART))
            draft.effects.append(Audit(table=audit.table, details=draft.put_json(audit), parts=tuple(parts)))
            signed = draft.sign("note", f"Audit of {audit.table}.{audit.grade}", report)
        if signed.dry_run or not report.disagreements:
            return signed
        from labbook.audit import review_file

        suffix = review_file.suffix_for(audit.values.values())
        path = Path(own.get("out") or self.root / "audits" / f"{signed.name}{suffix}")
        try:
            report = replace(report, review_file=review_file.write(path, audit, report.disagreements))
        except OSError as error:
            advice = f"Write it with `labbook audit --show {signed.name} --out FILE`."
            remark = f"The audit is signed, but {path} could not be written: {error.strerror}. {advice}"
            report = replace(report, remarks=(*report.remarks, remark))
        return replace(signed, report=report)

    def signed_audit(self, ref: str, *, out: str | os.PathLike[str] | None = None) -> "Audited":
        """An earlier audit's results. With `out`, its file for review is written again."""
        from labbook.audit import review_file
        from labbook.audit.auditing import report_of

        snapshot = self._snapshot()
        audits, entry_id = audits_in(snapshot), self._resolve(snapshot.state, ref)
        if (audit := audits.audit(entry_id)) is None:
            raise RefusedError(
                f"{snapshot.state.name(entry_id)} holds no audit. Name an entry that `audit` signed."
            )
        report = report_of(audit, list(audits.rows(entry_id)))
        if out is None:
            return report
        review_file.check_destination(Path(out), audit.values.values())
        return replace(report, review_file=review_file.write(Path(out), audit, report.disagreements))

    def audit_note(self, ref: str) -> "AuditNote | None":
        """The audit that the entry holds, if any, with what has happened to its table since."""
        snapshot = self._snapshot()
        if not snapshot.state.effects(Audit):
            return None
        return audits_in(snapshot).of_entry(self._resolve(snapshot.state, ref))

    def draft_correction(
        self,
        *,
        consent: "Consent" = False,
        model: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        **options: Unpack[SigningOptions],
    ) -> "Drafted | None":
        """Claude's words for the entry that these links would make. It signs nothing; a dry run sends nothing.

        `title` and `body` are your notes on what went wrong. If the links move no finding, the draft tells of
        what the linked entries moved, as when a note supplements a regrade.
        """
        from labbook.audit import Claude, drafting

        message = Message.of(options)
        self._snapshot()
        with self._draft(message) as draft:
            state, after = draft.before.state, draft.preview().findings
            links = [drafting.Linked(type, state.name(t), state.entry(t).title) for type, t in draft.targets]
            moves = after.moves_since(draft.before.findings) or tuple(
                move for _, target in draft.targets for move in after.signed_moves(target)
            )
        if not links:
            raise RefusedError("A draft needs something to correct. Name it, as in --overturns REF.")
        notes = "\n\n".join(filter(None, (message.title, message.body)))
        claude = Claude(consent=consent, model=model, base_url=base_url, api_key=api_key)
        return drafting.draft(claude, notes, links, moves, after, dry_run=message.dry_run)

    def _rehearsed(self, message: Message) -> Message:
        """Refuses now what signing would refuse after the labels are paid for, and settles each REF."""
        with self._draft(replace(message, dry_run=True)) as draft:
            draft.sign("note", "Audit", None)
            return replace(message, links=tuple(draft.targets))
