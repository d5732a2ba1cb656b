-- Each labelled row alone, and the rows between two of them together.
SELECT min(n), label, count(*), [{columns}]
FROM (
    SELECT *, count(label) OVER (ROWS UNBOUNDED PRECEDING) AS stretch
    FROM (SELECT row_number() OVER () - 1 AS n, {label} AS label, [{cells}] AS cells FROM {rows})
)
WHERE stretch <= {most}
GROUP BY stretch, label
ORDER BY 1
