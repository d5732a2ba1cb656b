-- The value at each wanted rank: the smallest whose running weight reaches it.
WITH weighted AS (SELECT id, x, {weight} AS weight FROM ({counts}) WHERE x IS NOT NULL),
running AS (
    SELECT id, x, sum(weight) OVER (PARTITION BY id ORDER BY x ROWS UNBOUNDED PRECEDING) AS reached FROM weighted
),
wanted AS ({wanted})
SELECT id, rank, min(x)
FROM running JOIN wanted USING (id)
WHERE reached * scale >= rank - 0.5 - 1e-7
GROUP BY id, rank
