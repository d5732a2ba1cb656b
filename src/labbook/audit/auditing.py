"""One audit from start to finish: draw, label, score."""

from collections import Counter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labbook.audit import review_file, scoring
from labbook.audit.blind import BlindLabelling
from labbook.audit.claude import Sending
from labbook.audit.population import Population
from labbook.audit.request import AuditOptions, Request
from labbook.audit.results import Audit, Labeller, RowLabel
from labbook.audit.transcripts import read_transcripts, transcript_columns
from labbook.audit.truth import label_from_truth
from labbook.errors import RefusedError
from labbook.tables import Tables
from labbook.tables.options import reader_options


class Audited(Struct, frozen=True, kw_only=True):
    """What `Notebook.audit` reports."""

    drawn: int
    audit: Audit | None = None
    """None after a dry run with a person or Claude, who are then asked nothing."""
    disagreements: tuple[RowLabel, ...] = ()
    unlabelled: tuple[RowLabel, ...] = ()
    """Without those that a ground-truth file does not mention."""
    review_file: Path | None = None
    """For `regrade`. None if nothing disagrees, and after a dry run."""
    sending: Sending | None = None
    remarks: tuple[str, ...] = ()


def carry_out(
    tables: Tables, table: str, options: AuditOptions, *, signer: str, dry_run: bool
) -> tuple[Audited, list[RowLabel]]:
    """The report, and the rows to sign with it."""
    request, cache = Request.of(options), tables.store.cache
    own = tables.table(table)
    source = tables.table(request.transcript_table) if request.transcript_table else None
    source = None if source and source.name == own.name else source
    with tables.store.cursor(f"{own.name} cannot be audited") as cursor, cache.scratch() as scratch:
        population = Population(cursor, own, request.grade, request.on, request.passing, request.labels)
        if out := options.get("out"):
            review_file.check_destination(Path(out), population.grades.values.values())
        columns = transcript_columns(population, request.transcript, source)
        population.draw(request.sample, request.seed)
        if (truth := options.get("truth")) is not None:
            reading = options.get("reading", {})
            rows, labeller, remarks = label_from_truth(
                population, truth, options.get("truth_column"), reader_options(reading), scratch
            )
        else:
            drawn, remarks = read_transcripts(population, columns, source)
    sending = None
    if request.blind:
        labelling = BlindLabelling(
            request.blind, drawn, request.rubric, population.grades,
            signer=signer, cache=cache, again=options.get("again"),
        )  # fmt: skip
        whence = f"the cells of {', '.join(f'{(source or own).name}.{column}' for column in columns)}"
        sending = labelling.sending(whence)
        if labelling.reused:
            remarks.append(
                f"Transcripts answered in an earlier run, and not asked again: {labelling.reused:,}."
            )
        if dry_run:
            return Audited(drawn=len(drawn), sending=sending, remarks=tuple(remarks)), []
        rows, labeller = labelling.run(sending)
    audit = _scored(population, request, tuple(columns), source.name if source else None, labeller, rows)
    if not population.grades.passing:
        remarks.append(
            "No grade is known to be a pass. For false-pass and false-fail rates, give --pass VALUE."
        )
    # A file's agreements can be read again from the file, and may run to millions.
    kept = rows if request.blind else [row for row in rows if row.disagrees]
    kept.sort(key=lambda row: (row.key, row.row))
    return replace(report_of(audit, kept), sending=sending, remarks=tuple(remarks)), kept


def report_of(audit: Audit, rows: list[RowLabel]) -> Audited:
    return Audited(
        drawn=audit.drawn,
        audit=audit,
        disagreements=tuple(row for row in rows if row.disagrees),
        unlabelled=tuple(row for row in rows if row.cause),
    )


def _scored(
    population: Population,
    request: Request,
    transcript: tuple[str, ...],
    transcript_table: str | None,
    labeller: Labeller,
    rows: list[RowLabel],
) -> Audit:
    grades = population.grades
    unlabelled = Counter(row.cause for row in rows if row.cause)
    if unlabelled.total() == len(rows):
        causes = ", ".join(f"{cause}: {count:,}" for cause, count in unlabelled.items())
        detail = next((row.reason for row in rows if row.reason), "")
        again = (
            "Kept answers are asked for again with --again unlabelled." if request.blind else "Check --on."
        )
        raise RefusedError(
            f"No row was labelled ({causes}), so nothing was signed. {detail} {again}".replace("  ", " ")
        )
    strata = scoring.strata_of(population.sizes, rows, grades.choices)
    others = [choice for choice in grades.choices if choice not in grades.passing]
    return Audit(
        table=population.table.name,
        grade=population.grade,
        transcript=transcript,
        transcript_table=transcript_table,
        on=population.on,
        rubric=request.rubric,
        labeller=labeller,
        seed=request.seed,
        values=grades.values,
        passing=grades.passing,
        strata=strata,
        ungraded=population.ungraded,
        unlabelled=dict(sorted(unlabelled.items())),
        wrong=scoring.wrong(strata),
        false_pass=scoring.misgraded(strata, others) if grades.passing else None,
        false_fail=scoring.misgraded(strata, grades.passing) if grades.passing else None,
    )
