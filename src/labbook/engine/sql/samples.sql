-- labbook.stats.Sample and Units for each arm of each group. A paired difference counts the values of whole pairs
-- only (is_counted), and bounds the invalid trials of the units that have trials in both arms (is_planned).
WITH cells AS (
    SELECT * REPLACE (
        if(is_counted, size, 0) AS size,
        if(is_counted, total, 0) AS total,
        if(is_counted, mean, NULL) AS mean,
        if(is_counted, squares, 0) AS squares,
        if(is_counted, cubes, 0) AS cubes
    ),
        if(is_planned, total / nullif(size + invalid, 0), NULL) AS lowest,
        if(is_planned, (total + invalid) / nullif(size + invalid, 0), NULL) AS highest
    FROM ({cells})
),
centred AS (SELECT *, size::DOUBLE AS weight, mean - {centre} AS deviation FROM cells)
SELECT
    id,
    arm,
    count(*) FILTER (size > 0 AND unit IS NULL),
    sum(size),
    fsum(total),
    sum(squares) + coalesce(sum(size * deviation * deviation), 0),
    sum(cubes),
    bool_and(is_binary),
    bool_or(has_negative),
    sum(missing),
    sum(invalid),
    bool_and(is_exhaustive),
    count(mean),
    coalesce(fsum(mean), 0),
    coalesce(var_pop(mean) * count(mean), 0),
    coalesce(fsum(1 / nullif(size, 0)), 0),
    count(*) FILTER (mean > 0),
    count(*) FILTER (mean < 1),
    coalesce(sum(mean * mean * mean), 0),
    coalesce(sum(pow(size * deviation, 2)), 0),
    [sum(pow(weight, 2)), sum(pow(weight, 3)), sum(pow(weight, 4))],
    [favg(lowest), favg(highest)]
FROM centred
GROUP BY id, arm
