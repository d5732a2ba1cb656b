SELECT
    policy,
    count(*) FILTER (entered_no_exit) AS entered_no_exit,
    count(*) FILTER (trapped_by_first_wrong_sign) AS on_first_wrong_sign
FROM map_primary
WHERE solvable AND errors = 1 AND NOT rope
GROUP BY policy
ORDER BY ALL
