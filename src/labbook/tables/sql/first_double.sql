SELECT min({text}), min(_ordinal, 2) FROM ({rows}) WHERE {suspect}
GROUP BY {names} HAVING count(*) > 1 ORDER BY 2 LIMIT 1
