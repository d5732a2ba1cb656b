"""What a version must pass before it is signed."""

from labbook import engine
from labbook.errors import RefusedError
from labbook.findings.finding import Finding
from labbook.findings.findings import Findings


def check(findings: Findings, name: str) -> Finding:
    """The finding as it would stand. One that waits for its table is checked as far as can be without it."""
    finding = findings.get(name)
    definition = finding.definition
    try:
        if not definition.sql:
            raise RefusedError(
                f"Its query is empty. Write one SELECT in queries/{definition.query or name + '.sql'}."
            )
        if finding.status != "current":
            raise RefusedError(finding.reason)
        if finding.result is None:
            engine.check(definition.sql)
            _check_claim(definition.claim)
        else:
            _check_chart(finding, finding.result.names)
        for text in definition.texts:
            findings.freeze(text, {}, may_wait=True)
    except RefusedError as error:
        raise RefusedError(f"{name} was not recorded. {error}") from None
    return finding


def _check_claim(claim: str | None) -> None:
    try:
        engine.check(f"SELECT 1 WHERE {claim or 'true'}\n")
    except RefusedError as error:
        raise RefusedError(f"Its claim must be one SQL condition. {error}") from None


def _check_chart(finding: Finding, columns: tuple[str, ...]) -> None:
    chart = finding.definition.chart
    for column in (chart.x, chart.y, chart.series) if chart else ():
        if column is not None and column not in columns:
            raise RefusedError(f"Its chart names {column!r}, and its columns are {', '.join(columns)}.")
