"""What the estimators need to know about a group of rows: a few sums, however many rows there are."""

from typing import Literal

from msgspec import Struct

Weight = Literal["units", "rows"]


class Units(Struct, frozen=True, kw_only=True):
    """Sums over the units that have a value. `m` is a unit's mean and `size` its rows with a value."""

    count: int
    total: float  # sum(m)
    squares: float  # sum((m - avg(m))^2)
    inverse_sizes: float  # sum(1 / size)
    with_pass: int = 0  # count(m > 0), for values that are 0 or 1
    with_fail: int = 0  # count(m < 1), likewise
    cubes: float | None = None  # sum(m^3), not centred
    # For weight="rows" only: sum((size * (m - the mean of all rows))^2), and sum(size^2), (size^3), (size^4).
    row_squares: float = 0.0
    size_powers: tuple[float, float, float] | None = None
    # avg(m) had every invalid trial failed, and had every one passed; wholly invalid units count too.
    extremes: tuple[float, float] | None = None


class Sample(Struct, frozen=True, kw_only=True):
    """Sums over the rows of one group."""

    n: int  # count(x)
    total: float = 0.0  # sum(x)
    squares: float = 0.0  # sum((x - avg(x))^2); not read when `binary`
    cubes: float | None = None  # sum(x^3), not centred
    binary: bool = False  # every x is 0 or 1
    nonnegative: bool = False  # no x is below 0
    missing: int = 0  # rows whose x is NULL or NaN
    invalid: int = 0  # trials that never happened
    outcome: bool = False  # x is the table's outcome, so that the invalid trials can be bounded
    exhaustive: bool = False  # every row comes from an exhaustive batch
    units: Units | None = None

    @property
    def clusters(self) -> Units | None:
        """The units, unless each is a single row."""
        return self.units if self.units and self.units.count < self.n else None

    @property
    def independent(self) -> int:
        """How many independent observations there are: units if there are any, else rows."""
        return self.clusters.count if self.clusters else self.n

    @property
    def is_population(self) -> bool:
        return self.exhaustive and not self.missing and not self.invalid


class Pairs(Struct, frozen=True, kw_only=True):
    """Sums over the units that have a value in both arms. `d` is a unit's mean in a minus its mean in b."""

    count: int
    total: float  # sum(d)
    squares: float  # sum((d - avg(d))^2)
    gained: int  # count(d > 0)
    lost: int  # count(d < 0)
    unpaired: int = 0  # units with a value in one arm only
    cubes: float | None = None  # sum(d^3), not centred
