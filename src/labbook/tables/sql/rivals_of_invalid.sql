-- The rows that may share a key with an invalid trial. Hashes take less memory than keys, and mostly none comes twice.
WITH
graded AS NOT MATERIALIZED ({graded}),
twice AS MATERIALIZED (
    SELECT _lb_hashed
    FROM (SELECT hash({key}) AS _lb_hashed FROM graded)
    SEMI JOIN (SELECT hash({key}) AS _lb_hashed FROM graded WHERE NOT _valid) USING (_lb_hashed)
    GROUP BY _lb_hashed
    HAVING count(*) > 1
)
FROM graded SEMI JOIN twice ON hash({key}) = _lb_hashed
