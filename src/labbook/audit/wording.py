"""An audit's figures in words."""

from labbook.audit.results import Audit
from labbook.stats import Estimate


def summary(audit: Audit) -> str:
    rows = f"all {audit.rows:,}" if audit.read == audit.rows else f"{audit.read:,} of {audit.rows:,}"
    rates = [("wrong", audit.wrong)]
    if audit.false_pass and audit.false_fail:
        rates = [("false passes", audit.false_pass), ("false fails", audit.false_fail)]
    unlabelled = f", and {audit.drawn - audit.read:,} more could not be" if audit.unlabelled else ""
    return (
        f"{rows.capitalize()} rows were labelled{unlabelled}; {audit.disagreements:,} "
        f"{'disagrees' if audit.disagreements == 1 else 'disagree'} with the grade "
        f"({', '.join(f'{name} {rate.text.brief}' for name, rate in rates)})."
    )


def facts(audit: Audit) -> tuple[tuple[str, str], ...]:
    sample = f"{audit.drawn:,} of {audit.rows:,} rows, stratified by grade, seed {audit.seed}"
    unlabelled = ", ".join(f"{cause}: {rows:,}" for cause, rows in audit.unlabelled.items())
    found = {
        "Grade": f"{audit.table}.{audit.grade}",
        "Labels": str(audit.labeller),
        "Drawn": f"all {audit.rows:,} rows" if audit.drawn == audit.rows else sample,
        "Not graded": audit.ungraded and f"{audit.ungraded:,}, left out",
        "Unlabelled": unlabelled and f"{audit.drawn - audit.read:,} ({unlabelled})",
        "Disagreements": f"{audit.disagreements:,}"
        + (f", of which {audit.never_happened:,} never happened" if audit.never_happened else ""),
        "False passes": _rate(audit.false_pass, "of the rows that deserved no pass got one"),
        "False fails": _rate(audit.false_fail, "of the rows that deserved a pass got none"),
        "Wrong grades": _rate(audit.wrong, "of all rows"),
        "Method": audit.wrong.text.method,
    }
    return tuple((name, text) for name, text in found.items() if text)


def matrix(audit: Audit) -> tuple[tuple[str, ...], ...]:
    labels = list(audit.strata[0].labels) if audit.strata else []
    header = ("graded", "rows", *(f"labelled {label}" for label in labels), "unlabelled", "wrong")
    rows = (
        (
            stratum.grade,
            *(f"{n:,}" for n in (stratum.rows, *stratum.labels.values(), stratum.drawn - stratum.read)),
            stratum.wrong.text.brief,
        )
        for stratum in audit.strata
    )
    return (header, *rows)


def _rate(rate: Estimate | None, meaning: str) -> str:
    if rate is None:
        return ""
    if rate.estimate is None:
        return f"no estimate ({'no such row was read' if rate.method == 'no rows' else rate.method})"
    return f"{rate.text.brief} {meaning} ({rate.k:,} of {rate.n:,} read)"
