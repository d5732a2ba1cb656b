-- Most rows of a large file stand as they were. Under a hash whose rows weigh the same on both sides, they are the
-- same rows, so only those under the other hashes are paired.
CREATE TEMP TABLE uneven AS
SELECT hashed AS _lb_hashed
FROM (
    SELECT {hashed} AS hashed, {weight} AS weight FROM ({recorded})
    UNION ALL
    SELECT {hashed}, -{weight} FROM ({file})
)
GROUP BY hashed
HAVING sum(weight) <> 0;

CREATE TEMP TABLE earlier AS
SELECT
    _batch, _ordinal, _lb_batch, _lb_ordinal, _entry, _valid, _lb_invalidated,
    _lb_invalidated OR _lb_regraded_by IS NOT NULL AS _lb_corrected
FROM ({graded})
SEMI JOIN (SELECT _batch, _ordinal FROM ({recorded}) WHERE {hashed} IN (FROM uneven)) USING (_batch, _ordinal);

CREATE TEMP TABLE pairs (_batch BIGINT, _ordinal BIGINT, _lb_line BIGINT, _lb_how VARCHAR)
