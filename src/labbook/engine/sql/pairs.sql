-- For each group: the units with trials in both arms, those with a value in one and no trial in the other, and
-- the fields of labbook.stats.Pairs, in order.
WITH units AS (
    SELECT
        id,
        count(*) AS arms,
        count(mean) AS measured,
        any_value(mean) FILTER (arm = 0) - any_value(mean) FILTER (arm = 1) AS d
    FROM ({cells})
    WHERE unit IS NOT NULL
    GROUP BY id, unit
)
SELECT
    id,
    count(*) FILTER (arms = 2),
    count(*) FILTER (arms = 1 AND measured = 1),
    count(d),
    coalesce(fsum(d), 0),
    coalesce(var_pop(d) * count(d), 0),
    count(*) FILTER (d > 0),
    count(*) FILTER (d < 0),
    count(*) FILTER (measured = 1),
    coalesce(sum(d * d * d), 0)
FROM units
GROUP BY id
ORDER BY id
