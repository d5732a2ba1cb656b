SELECT
    *,
    NOT is_paired OR count(mean) OVER pair = 2 AS is_counted,
    NOT is_paired OR count(*) OVER pair = 2 AS is_planned
FROM (SELECT *, id IN (SELECT unnest({paired}::BIGINT[])) AS is_paired FROM ({cells}))
WINDOW pair AS (PARTITION BY id, unit)
