SELECT
    rope,
    count(*) FILTER (detective.won AND NOT scout.won) AS gained,
    count(*) FILTER (scout.won AND NOT detective.won) AS lost,
    count(*) FILTER (scout.won AND detective.won) AS common_wins,
    sum(scout.won_on - detective.won_on) AS actions_saved
FROM (FROM map_primary WHERE policy = 'Detective') AS detective
JOIN (FROM map_primary WHERE policy = 'Scout') AS scout USING (case_id, rope)
WHERE scout.solvable AND scout.errors = 1
GROUP BY rope
ORDER BY rope
