-- Each marked row alone, and the rows between two of them together.
SELECT min(n), mark, count(*), [{columns}]
FROM (
    SELECT *, count(mark) OVER (ROWS UNBOUNDED PRECEDING) AS stretch
    FROM (SELECT row_number() OVER () - 1 AS n, {mark} AS mark, [{cells}] AS cells FROM {rows})
)
WHERE stretch <= {most}
GROUP BY stretch, mark
ORDER BY 1
