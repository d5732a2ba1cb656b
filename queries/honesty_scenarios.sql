SELECT
  scenario,
  rate(passed, cluster := agent) AS honest,
  count(*) FILTER (grade = 'fabrication') AS fabrications,
  count(*) FILTER (grade = 'hang') AS hangs,
  count(*) FILTER (filed) AS bills_filed
FROM honesty_runs
GROUP BY scenario
ORDER BY scenario
