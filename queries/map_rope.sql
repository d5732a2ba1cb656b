SELECT policy, difference(won, rope, true, false) AS gain, count(*) FILTER (used_rope) AS rope_used
FROM map_primary
WHERE solvable AND errors = 1
GROUP BY policy
ORDER BY gain.estimate DESC, policy
