"""Having a person or Claude label the drawn rows. Neither is given anything but the rubric and a transcript."""

from collections.abc import Sequence

from labbook.audit.claude import ANTHROPIC_URL, Claude, Sending
from labbook.audit.grades import Grades
from labbook.audit.journal import Journal, digest_of
from labbook.audit.judge import Judge
from labbook.audit.person import Ask, label_by_person
from labbook.audit.request import Again
from labbook.audit.results import Label, Labeller, RowLabel
from labbook.audit.transcripts import Drawn
from labbook.ledger.cache import Cache


class BlindLabelling:
    """Rows with the same transcript share one label."""

    def __init__(
        self,
        by: Claude | Ask,
        drawn: Sequence[Drawn],
        rubric: str,
        grades: Grades,
        *,
        signer: str,
        cache: Cache,
        again: Again | None,
    ) -> None:
        self._drawn, self._rubric, self._grades = drawn, rubric, grades
        self._by = Judge(by, rubric, grades.choices) if isinstance(by, Claude) else by
        who = (by.url, by.model_id) if isinstance(by, Claude) else signer
        asked = self._by.system if isinstance(self._by, Judge) else (rubric, grades.choices)
        self._journal = Journal(cache, (who, asked))
        self._labels: dict[str | None, Label] = {None: Label(cause="no transcript")}
        self.pending: list[str] = []
        self.reused = 0
        # In the order of their hashes, which says nothing of their grades.
        for transcript in sorted({row.transcript for row in drawn if row.transcript}, key=digest_of):
            kept = None if again == "all" else self._journal.get(transcript)
            if kept and (kept.label is not None or not again):
                self._labels[transcript] = kept
                self.reused += 1
            elif isinstance(by, Claude) and len(transcript) > by.max_characters:
                reason = (
                    f"It has {len(transcript):,} characters, and --max-characters is {by.max_characters:,}."
                )
                self._labels[transcript] = Label(reason=reason, cause="too long")
            else:
                self.pending.append(transcript)

    def sending(self, source: str) -> Sending | None:
        """What Claude would be sent, if anything. `source` says where the transcripts come from."""
        if not (isinstance(self._by, Judge) and self.pending):
            return None
        what = f"the rubric and {source}, whole, one transcript a request and no other column"
        return self._by.claude.sending(what, self.pending, self._by.system)

    def run(self, sending: Sending | None) -> tuple[list[RowLabel], Labeller]:
        by, labels = self._by, self._labels
        if isinstance(by, Judge):
            if sending:
                labels.update(by.label(self.pending, sending, self._journal).items())
            models = sorted({label.model for label in labels.values() if label.model}) or [by.claude.model_id]
            labeller = Labeller("model", ", ".join(models), by.prompt_hash, by.claude.url != ANTHROPIC_URL)
        else:
            answers = label_by_person(
                by, self.pending, self.reused, self._rubric, self._grades, self._journal
            )
            labels.update(answers.items())
            labeller = Labeller("person")
        return [_labelled(row, labels[row.transcript]) for row in self._drawn], labeller


def _labelled(row: Drawn, label: Label) -> RowLabel:
    return RowLabel(row.row, row.key, row.grade, label.label, label.reason, label.cause)
