WITH file AS (SELECT {on}, _ordinal, {text} AS _lb_values, count(*) OVER (PARTITION BY {on}) AS _lb_copies FROM ({file}))
SELECT _ordinal, _lb_values, coalesce(_lb_matches, 0), count(*) OVER ()
FROM file
LEFT JOIN (
    SELECT {on}, count(*) AS _lb_matches FROM ({trials}) AS trials SEMI JOIN file ON {equal} GROUP BY {on}
) AS trials ON {equal}
WHERE _lb_matches IS DISTINCT FROM 1 OR _lb_copies > 1
ORDER BY _ordinal
LIMIT {limit}
