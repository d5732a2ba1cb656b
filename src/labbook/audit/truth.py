"""Labels from a file of ground truth."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from labbook.audit.population import ROW, Population
from labbook.audit.results import CRASH_COLUMN, MAX_REASON_CHARACTERS, NEVER_HAPPENED, Labeller, RowLabel
from labbook.engine.quoting import identifier, spelled
from labbook.errors import RefusedError
from labbook.readers import Input, Options, read
from labbook.readers.parts import parquet_sql

_CRASH_COLUMNS = ("invalid", CRASH_COLUMN)


def label_from_truth(
    population: Population, truth: Input, column: str | None, options: Options, scratch: Path
) -> tuple[list[RowLabel], Labeller, list[str]]:
    """The drawn rows with their labels, who labelled them, and remarks for the user."""
    known = {name: population.columns[name] for name in population.on if name != ROW}
    reading = read(
        truth,
        population.cursor,
        scratch,
        existing=known,
        key=population.on,
        options=replace(options, row_ids=True),
    )
    name = ", ".join(source.name for source in reading.sources) or "the rows given"
    columns = reading.columns
    if not population.on and ROW in columns:
        population.on = (ROW,)
    label = _label_sql(population, name, columns, column)
    rows = f"(FROM {parquet_sql(reading.parts)})"
    # Every value is checked, drawn or not: a slip in the file must not depend on the seed to be seen.
    named = cache(population.grades.named)
    texts = f"SELECT DISTINCT {label} AS text FROM {rows} AS other WHERE {label} IS NOT NULL ORDER BY 1"
    for (text,) in population.cursor.execute(texts).fetchall():
        try:
            named(text)
        except RefusedError as error:
            raise RefusedError(f"In {name}: {error}") from None
    join = population.keyed_join(name, rows, columns, same=label)
    why = spelled("reason", columns)
    reason = f"left(other.{identifier(why)}::VARCHAR, {MAX_REASON_CHARACTERS})" if why else "NULL"
    labelled = [
        RowLabel(row, key, grade, named(text), reason or "")
        if text is not None
        else RowLabel(row, key, grade, cause="not in the file")
        for row, key, grade, text, reason in population.drawn(label, reason, join=join)
    ]
    remarks = list(reading.remarks)
    if strays := population.unmatched():
        remarks.append(f"Rows of {name} that match no valid row of {population.table.name}: {strays:,}.")
    digest = reading.sources[0].sha256 if len(reading.sources) == 1 else None
    return labelled, Labeller("file", name, digest), remarks


def _label_sql(population: Population, name: str, columns: dict[str, str], column: str | None) -> str:
    """SQL for the text of a row's label, or NULL."""
    wanted = [column] if column else [population.grade, "label"]
    found = list(dict.fromkeys(filter(None, (spelled(each, columns) for each in wanted))))
    if len(found) != 1:
        problem = f"has both {' and '.join(found)}" if found else f"has no column {' or '.join(wanted)}"
        raise RefusedError(
            f"{name} {problem}. Name the one that holds the truth with --truth-column: {', '.join(columns)}."
        )
    label = f"nullif(trim(other.{identifier(found[0])}::VARCHAR), '')"
    # The cast fails on a value that is neither yes nor no, rather than take it for no.
    crashed = [f"other.{identifier(c)}::BOOLEAN" for c in columns if c.lower() in _CRASH_COLUMNS]
    return f"CASE WHEN {' OR '.join(crashed)} THEN '{NEVER_HAPPENED}' ELSE {label} END" if crashed else label
