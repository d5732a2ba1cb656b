SELECT task, scorer, list_sort(list(DISTINCT _entry))
FROM ({rows})
WHERE score IS NOT NULL AND scorer IS NOT NULL
GROUP BY task, scorer
QUALIFY count(*) OVER (PARTITION BY task) > 1
ORDER BY ALL
