SELECT rope, difference(won, policy, 'Scout', 'Repairer') AS gain
FROM map_primary
WHERE solvable AND errors = 1
GROUP BY rope
ORDER BY rope
