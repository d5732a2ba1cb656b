SELECT policy, rope, rate(won) AS wins
FROM map_primary
WHERE solvable AND errors = 1
GROUP BY policy, rope
ORDER BY wins.estimate DESC, policy, rope
