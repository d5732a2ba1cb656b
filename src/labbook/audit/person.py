"""Labels from a person, one transcript at a time."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from labbook.audit.grades import Grades
from labbook.audit.journal import Journal
from labbook.audit.results import MAX_REASON_CHARACTERS, Label


class Question(Struct, frozen=True):
    """All that the person may know of a row."""

    number: int
    of: int
    rubric: str
    transcript: str
    choices: tuple[str, ...]


class Answer(Struct, frozen=True):
    label: str | None
    """One of the choices, or None to leave the row unlabelled."""
    reason: str = ""


Ask = Callable[[Question], Answer]


def label_by_person(
    ask: Ask, transcripts: Sequence[str], done: int, rubric: str, grades: Grades, journal: Journal
) -> dict[str, Label]:
    labels = {}
    for number, transcript in enumerate(transcripts, done + 1):
        answer = ask(Question(number, done + len(transcripts), rubric, transcript, grades.choices))
        reason = answer.reason.encode(errors="replace").decode()[:MAX_REASON_CHARACTERS]
        if answer.label is None:
            labels[transcript] = Label(reason=reason, cause="skipped")
        else:
            labels[transcript] = Label(grades.named(answer.label), reason)
        journal.keep(transcript, labels[transcript])
    return labels
