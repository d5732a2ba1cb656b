-- The band and the value at each wanted rank: the smallest whose running weight reaches it.
WITH running AS (
    SELECT id, band, x, sum(weight) OVER (PARTITION BY id ORDER BY band, x ROWS UNBOUNDED PRECEDING) AS reached
    FROM (SELECT id, band, x, {weight} AS weight FROM ({counts}))
),
wanted AS (SELECT id, rank, (rank - 0.5 - 1e-7) / scale AS target FROM ({wanted}))
SELECT wanted.id, rank, band, x
FROM wanted ASOF JOIN running ON wanted.id = running.id AND target <= reached
