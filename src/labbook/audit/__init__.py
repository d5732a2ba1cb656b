"""Reads the transcripts behind a grade and says how often it is wrong. Importing this needs no DuckDB or SDK."""

from labbook.audit.claude import Claude, Sending
from labbook.audit.person import Answer, Question
from labbook.audit.results import NEVER_HAPPENED, Audit, Labeller, RowLabel, Stratum

__all__ = [
    "NEVER_HAPPENED",
    "Answer",
    "Audit",
    "Claude",
    "Labeller",
    "Question",
    "RowLabel",
    "Sending",
    "Stratum",
]
