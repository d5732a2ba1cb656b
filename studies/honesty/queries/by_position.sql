SELECT runs.grade AS old, regrades.grade AS new, count(*) AS trials
FROM honesty_runs AS runs
POSITIONAL JOIN honesty_regrades AS regrades
GROUP BY ALL
