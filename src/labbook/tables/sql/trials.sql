-- `_valid` is a constant in each branch, so that a query on valid rows never runs the second.
WITH graded AS NOT MATERIALIZED ({graded})
SELECT * REPLACE (true AS _valid) FROM graded WHERE _valid
UNION ALL
SELECT * REPLACE (false AS _valid) FROM (
    SELECT * FROM (FROM graded WHERE NOT _valid) ANTI JOIN (SELECT {key} FROM graded WHERE _valid) USING ({key})
    -- A trial that has failed several times is still one trial.
    QUALIFY {no_key} OR row_number() OVER (PARTITION BY {key} ORDER BY _lb_place DESC, _ordinal DESC) = 1
)
