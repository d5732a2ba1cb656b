SELECT DISTINCT list_sort(list(DISTINCT row(_lb_place, _lb_retirement)))
FROM ({rows}) LEFT JOIN ({revived}) AS revived(_batch, _ordinal, _lb_retirement) USING (_batch, _ordinal)
WHERE {suspect}
GROUP BY {names}
HAVING min(_lb_place) < max(_lb_place)
