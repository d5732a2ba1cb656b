-- No policy knows its budget, so one run of twelve actions gives the result at each smaller one.
SELECT
    policy || if(rope, ' with rope', '') AS player,
    budget,
    rate(won AND won_on <= budget) AS wins
FROM map_supplement, range(8, 13) AS budgets(budget)
GROUP BY player, budget
ORDER BY player, budget
