"""Findings: signed queries, their value on the rows that stand, and what moves them."""

from labbook.findings.definition import Chart, Definition
from labbook.findings.event import Event, Point, Series
from labbook.findings.finding import Finding, Status, Timing, Verdict
from labbook.findings.findings import Findings
from labbook.findings.move import Change, Diff, Move, RowMove, Side, Value
from labbook.findings.pieces import Number, Piece, as_text, is_stale
from labbook.findings.release import Release

__all__ = [
    "Change", "Chart", "Definition", "Diff", "Event", "Finding", "Findings", "Move", "Number", "Piece",
    "Point", "Release", "RowMove", "Series", "Side", "Status", "Timing", "Value", "Verdict", "as_text", "is_stale",
]  # fmt: skip
