SELECT
    rope,
    difference(won, policy, 'Detective', 'Scout') AS gain,
    rate(won) FILTER (policy = 'Scout') AS scout,
    rate(won) FILTER (policy = 'Detective') AS detective
FROM map_stress
WHERE solvable
GROUP BY rope
ORDER BY rope
