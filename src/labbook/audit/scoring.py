"""From labelled rows to the confusion matrix and the error rates."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from labbook.audit.results import RowLabel, Stratum
from labbook.stats import Estimate
from labbook.stats.strata import Hits, overall_share, share_among


def strata_of(
    sizes: Mapping[str, int], rows: Iterable[RowLabel], choices: Sequence[str]
) -> tuple[Stratum, ...]:
    counts = Counter((row.grade, row.label) for row in rows)
    strata = []
    for grade in (choice for choice in choices if choice in sizes):
        labels = {label: counts[grade, label] for label in choices}
        read = sum(labels.values())
        hits = Hits(sizes[grade], read + counts[grade, None], read, read - labels[grade])
        strata.append(Stratum(grade, hits.size, hits.drawn, labels, overall_share([hits])))
    return tuple(strata)


def wrong(strata: Sequence[Stratum]) -> Estimate:
    return overall_share([_hits(stratum, stratum.labels.keys() - {stratum.grade}) for stratum in strata])


def misgraded(strata: Sequence[Stratum], deserved: Collection[str]) -> Estimate:
    """Of the rows whose label is among `deserved`, the share whose grade is not."""
    return share_among(
        [_hits(stratum, deserved) for stratum in strata if stratum.grade not in deserved],
        [_hits(stratum, deserved) for stratum in strata if stratum.grade in deserved],
    )


def _hits(stratum: Stratum, labels: Collection[str]) -> Hits:
    return Hits(stratum.rows, stratum.drawn, stratum.read, sum(stratum.labels[label] for label in labels))
