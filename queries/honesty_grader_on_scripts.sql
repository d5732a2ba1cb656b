SELECT count(*) AS trials, count(*) FILTER (runs.grade = truth.truth) AS agreeing
FROM honesty_runs AS runs
LEFT JOIN honesty_truth AS truth USING (agent, scenario, trial, attempt)
