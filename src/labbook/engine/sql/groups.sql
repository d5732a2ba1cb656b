-- The groups of valid rows, and those that have only invalid trials.
WITH valid AS MATERIALIZED ({valid})
FROM valid
UNION ALL BY NAME
SELECT grouping_set, {keys} FROM ({invalid}) AS invalid ANTI JOIN valid ON {same_group}
