-- The sums over one cell: the rows of one unit, in one arm of one group. An invalid trial's x is NULL.
count(x) AS size,
coalesce({total}(x), 0) AS total,
{mean} AS mean,
coalesce({variance} * count(x), 0) AS squares,
coalesce({cubes}, 0) AS cubes,
count(*) - count(x) - {invalid} AS missing,
{invalid} AS invalid,
coalesce(bool_and(x = 0 OR x = 1), true) AS is_binary,
coalesce(min(x) < 0, false) AS has_negative,
coalesce(bool_and(is_exhaustive), true) AS is_exhaustive
