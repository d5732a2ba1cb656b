SELECT count(*), min(_ordinal), arg_min(_lb_holder, _ordinal), arg_min(_lb_values, _ordinal)
FROM (SELECT {names}, _ordinal, {text} AS _lb_values FROM ({ours}) WHERE {suspect}) AS ours
JOIN (
    SELECT {names}, arg_max(_entry, _lb_place) AS _lb_holder FROM ({theirs}) WHERE {suspect} GROUP BY {names}
) AS theirs ON {equal}
