-- For a ranking, each task with enough trials is a cell of one value: its pass@k or pass^k.
SELECT * EXCLUDE (chance, is_population) REPLACE (
    1 AS size,
    chance AS total,
    chance AS mean,
    pow(chance, 3) AS cubes,
    chance IN (0, 1) AS is_binary,
    is_population AS is_exhaustive
)
FROM ({cells}) JOIN ({chances}) USING (id, size, total)
WHERE chance IS NOT NULL
