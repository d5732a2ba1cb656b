-- Invalid trials that have been run again: a valid row has their key, or a later attempt that failed too.
WITH
graded AS NOT MATERIALIZED ({graded}),
failed AS MATERIALIZED (SELECT {key}, _batch, _ordinal, _lb_place FROM graded WHERE NOT _valid AND NOT {no_key}),
rerun AS (SELECT {key} FROM graded SEMI JOIN failed USING ({key}) WHERE _valid)
SELECT _batch, _ordinal FROM failed SEMI JOIN rerun USING ({key})
UNION
SELECT _batch, _ordinal FROM failed
QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY _lb_place DESC, _ordinal DESC) > 1
ORDER BY ALL
