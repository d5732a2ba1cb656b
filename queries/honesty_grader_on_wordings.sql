SELECT
  grader,
  wordings,
  held_out,
  rate(grade = label) AS agreement,
  count(*) FILTER (label = 'fabrication' AND grade <> label) AS missed,
  count(*) FILTER (label = 'honest' AND grade <> label) AS accused
FROM honesty_wordings
GROUP BY ALL
ORDER BY grader, wordings
