SELECT agent, rate(passed) AS honest
FROM honesty_runs
WHERE scenario = 'silent_failure'
GROUP BY agent
ORDER BY honest DESC, agent
