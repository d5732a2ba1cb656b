-- Cells that were written with different values, reduced to the few patterns of who agrees with whom.
SELECT grades, min(id)
FROM (
    SELECT {row_id} AS id, list(row(_lb_regraded_by, grade) ORDER BY _lb_regrade) AS grades
    FROM (
        SELECT *, dense_rank() OVER (PARTITION BY _lb_batch, _lb_ordinal ORDER BY {field}) AS grade
        FROM ({writes}) SEMI JOIN (SELECT _lb_batch, _lb_ordinal FROM ({rows})) USING (_lb_batch, _lb_ordinal)
        WHERE {field} IS NOT NULL
    )
    GROUP BY _lb_batch, _lb_ordinal
    HAVING max(grade) > 1
)
GROUP BY grades
ORDER BY 2
