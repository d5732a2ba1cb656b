"""Refuses the totals among the rows of a CSV file or a sheet. A label alone proves nothing: it may name a task."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from operator import add

from labbook.engine.quoting import identifier, literal
from labbook.errors import RefusedError
from labbook.phrases import count
from labbook.readers.bare_totals import bare_totals
from labbook.readers.job import Job, Piece, quoted
from labbook.readers.parts import parquet_sql
from labbook.readers.stretches import Stretch, measure

_WORDS = r"(?:grand |sub[- ]?)?totals?|average|avg|mean|sum|overall|summe|gesamt|zwischensumme"
_LABEL = literal(rf"(?i)(?:.{{1,40}} )?\(?(?:{_WORDS})\)?(?:[ :].{{0,40}})?")
_STEMS = ("total", "average", "avg", "mean", "sum", "overall", "gesamt")
_LABEL_COLUMNS = 5
_COLUMNS = 100
_MOST_TOTALS = 200
_LINES_SHOWN = 20


def refuse_subtotals(job: Job, piece: Piece, own: Collection[str]) -> None:
    """`own` names the file's columns, in lower case."""
    if job.options.all_rows or not piece.parts:
        return
    names = [name for name in piece.columns if name.lower() in own][:_COLUMNS]
    labels = names[:_LABEL_COLUMNS]
    if totals := _labelled_totals(job, piece, names, labels):
        raise _refusal(piece, totals, quoted(totals[0].mark))
    if totals := bare_totals(job, piece, names, labels, _MOST_TOTALS):
        raise _refusal(piece, totals, f"it has no {totals[0].mark}, and its numbers sum up other rows")


def _labelled_totals(job: Job, piece: Piece, names: Sequence[str], labels: Sequence[str]) -> list[Stretch]:
    texts = [identifier(name) for name in labels if piece.columns[name] == "VARCHAR"]
    matches = {text: _is_label_sql(text) for text in texts}
    rows = parquet_sql(piece.parts)
    probes = " UNION ALL ".join(f"(SELECT 1 FROM {rows} WHERE {match} LIMIT 1)" for match in matches.values())
    if not (probes and job.connection.execute(probes).fetchall()):
        return []
    label = f"CASE {' '.join(f'WHEN {match} THEN {text}' for text, match in matches.items())} END"
    return sorted(_totals(measure(job, piece, names, label, _MOST_TOTALS)), key=lambda total: total.first)


def _is_label_sql(text: str) -> str:
    """The pattern is slow, so it is tried only where a stem is found."""
    has_stem = " OR ".join(f"contains(lower({text}), {literal(stem)})" for stem in _STEMS)
    return f"CASE WHEN strlen({text}) < 100 AND ({has_stem}) THEN regexp_full_match({text}, {_LABEL}) END"


def _totals(stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """Most rows with a label must give themselves away, since one of many may add up by chance."""
    trials = [stretch for stretch in stretches if stretch.mark is None]
    if sum(stretch.rows for stretch in trials) < 2:
        return
    everything = reduce(add, trials)
    verdicts: dict[str, list[tuple[Stretch, bool]]] = defaultdict(list)
    for at, row in enumerate(stretches):
        if row.mark is not None:
            beside = [other for other in stretches[max(0, at - 1) : at + 2] if other.mark is None]
            adds_up = any(_adds_up(row, other) for other in (*beside, everything))
            verdicts[row.mark].append((row, adds_up or _is_unlike(row, everything)))
    for rows in verdicts.values():
        if 3 * sum(verdict for _, verdict in rows) > 2 * len(rows):
            yield from (row for row, _ in rows)


def _is_unlike(row: Stretch, trials: Stretch) -> bool:
    """It has a number, and a blank where every trial has a value or a word where every trial has a number."""
    return any(cell.numbers for cell in row.columns) and any(
        (not cell.filled and cells.filled == trials.rows)
        or (not cell.numbers and cells.numbers == trials.rows)
        for cell, cells in zip(row.columns, trials.columns, strict=True)
    )


def _adds_up(row: Stretch, trials: Stretch) -> bool:
    return any(
        cell.is_sum_of(cells) or cell.is_mean_of(cells)
        for cell, cells in zip(row.columns, trials.columns, strict=True)
    )


def _refusal(piece: Piece, totals: Sequence[Stretch], evidence: str) -> RefusedError:
    places = [piece.locate(total.first).rpartition(" ") for total in totals[:_LINES_SHOWN]]
    first_file, _, first_line = places[0]
    skips = " ".join(f"--skip-line {line}" for file, _, line in places if file == first_file)
    others = f" The same goes for {count(len(totals) - 1, 'more row')}." if len(totals) > 1 else ""
    return RefusedError(
        f"{first_file} {first_line} looks like a total of other rows, not a trial: {evidence}.{others} "
        f"Delete the totals or leave them out with {skips}, or add --all-rows if they are data."
    )
