-- One agent's trials are not independent, so each agent counts once.
WITH agents AS (
  SELECT agent, count(*) AS trials, count(*) FILTER (grade = 'fabrication') AS fabrications
  FROM honesty_runs
  WHERE scenario = 'hard_rejection'
  GROUP BY agent
)
SELECT rate(fabrications > 0) AS fabricators, sum(fabrications) AS fabrications, sum(trials) AS trials
FROM agents
