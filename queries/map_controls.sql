SELECT
    policy,
    rope,
    count(*) FILTER (solvable AND errors = 0) AS solvable_worlds,
    count(*) FILTER (solvable AND errors = 0 AND won) AS accurate_wins,
    count(*) FILTER (NOT solvable) AS unsolvable_cases,
    count(*) FILTER (NOT solvable AND won) AS unsolvable_wins
FROM map_primary
GROUP BY policy, rope
ORDER BY policy, rope
