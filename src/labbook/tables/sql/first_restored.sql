SELECT *
FROM (SELECT new._ordinal, CASE {cases} END AS name, old._entry FROM ({old}) AS old JOIN ({new}) AS new ON {on})
WHERE name IS NOT NULL
ORDER BY 1
LIMIT 1
