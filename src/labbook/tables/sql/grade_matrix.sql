SELECT
    left(old::VARCHAR, {characters}),
    left(new::VARCHAR, {characters}),
    count(*),
    (sum(if(old IS DISTINCT FROM new, count(*), 0)) OVER ())::BIGINT
FROM (SELECT {old} AS old, {new} AS new FROM matched)
GROUP BY old, new
ORDER BY old, new
LIMIT {limit}
