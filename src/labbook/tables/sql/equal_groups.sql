SELECT _lb_entries, min(_lb_values)
FROM (
    SELECT list_sort(list(DISTINCT _entry)) AS _lb_entries, min({text}) AS _lb_values
    FROM ({rows})
    WHERE {suspect}
    GROUP BY {names}
    HAVING count(*) > 1
)
GROUP BY _lb_entries
