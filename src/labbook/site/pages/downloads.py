"""Findings for programs: JSON, CSV and badges."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
from msgspec import Struct

from labbook.engine import Result
from labbook.findings import Finding
from labbook.findings.display import cell_text
from labbook.findings.spreadsheet import csv_text
from labbook.phrases import count
from labbook.site.edition import Edition
from labbook.site.pages.findings import Card, why_no_number
from labbook.site.sources import Source, key_of
from labbook.site.templating import tone
from labbook.stats import Estimate

_COLOURS = {"good": "#1a7046", "bad": "#b3261e", "doubt": "#8a5a00", "plain": "#1d4f91"}
_LONGEST_BADGE = 60


class Badge(Struct, frozen=True):
    name: str
    says: str
    colour: str
    widths: tuple[int, int]


def downloads(edition: Edition, cards: Sequence[Card]) -> Iterator[Source]:
    findings = [card.finding for card in cards]
    yield Source("findings.json", key_of(findings), partial(findings_json, findings))
    for finding in findings:
        stem, key = f"findings/{finding.name}/{finding.name}", key_of(finding)
        yield Source(f"{stem}.json", key, partial(_finding_json, finding))
        if finding.result:
            yield Source(f"{stem}.csv", key, partial(_csv, finding.result))
        yield edition.templates.file(f"findings/{finding.name}/badge.svg", "badge.svg", _badge(finding))


def findings_json(findings: Sequence[Finding], **more: str) -> bytes:
    return _json({"format": 1, **more, "findings": list(map(_described, findings))})


def _described(finding: Finding) -> dict[str, object]:
    return {
        "name": finding.name,
        "version": finding.version,
        "entry": finding.entry,
        "title": finding.title,
        "status": finding.status,
        "reason": why_no_number(finding) or None,
        "verdict": finding.verdict,
        "labels": finding.labels,
        "claim": finding.definition.claim,
        "sql": finding.definition.sql,
        "page": f"findings/{finding.name}/",
        "rows": finding.rows,
    }


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def _finding_json(finding: Finding) -> bytes:
    return _json(_described(finding))


def _csv(result: Result) -> bytes:
    return csv_text(result).encode()


def _badge(finding: Finding) -> Badge:
    standing = finding.verdict if finding.result else finding.standing
    says = ", ".join(filter(None, [_headline(finding), standing, None if finding.entry else "draft"]))
    says = says if len(says) <= _LONGEST_BADGE else says[: _LONGEST_BADGE - 1] + "…"
    return Badge(finding.name, says, _COLOURS[tone(standing or "")], (_width(finding.name), _width(says)))


def _headline(finding: Finding) -> str:
    """One number only where the result has just one: picking from several would be a claim."""
    if finding.result is None:
        return ""
    rows = finding.result.rows
    if len(rows) == 1:
        estimates = [cell for cell in rows[0] if isinstance(cell, Estimate)]
        if len(estimates) == 1:
            return estimates[0].text.brief
        if len(rows[0]) == 1:
            return cell_text(rows[0][0])
    return "" if finding.verdict else count(len(rows), "row")


def _width(text: str) -> int:
    return round(
        12 + sum(3.8 if c in " .,:[]iljt" else 11 if c in "%mwMW" or not c.isascii() else 6.8 for c in text)
    )
