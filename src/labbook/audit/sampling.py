"""How many rows of each grade to read."""

from collections.abc import Mapping

from labbook.errors import RefusedError

DEFAULT_SAMPLE = 100
MAX_DRAWN = 2_000_000


def allocate(sizes: Mapping[str, int], sample: int | None) -> dict[str, int]:
    """Equal shares, so that rare grades are read. What a small stratum cannot use goes to the others."""
    total = sum(sizes.values())
    left = total if sample is None else min(sample, total)
    if left < len(sizes):
        raise RefusedError(f"There are {len(sizes)} grades, so --sample must be at least {len(sizes)}.")
    if left > MAX_DRAWN:
        raise RefusedError(f"An audit reads at most {MAX_DRAWN:,} rows. Draw fewer with --sample.")
    shares: dict[str, int] = {}
    for grade in sorted(sizes, key=lambda grade: (sizes[grade], grade)):
        shares[grade] = min(sizes[grade], left // (len(sizes) - len(shares)))
        left -= shares[grade]
    return shares
