CREATE TEMP TABLE earlier AS
SELECT
    _batch, _ordinal, _lb_batch, _lb_ordinal, _entry, _valid, _lb_invalidated,
    _lb_invalidated OR _lb_regraded_by IS NOT NULL AS _lb_corrected
FROM ({graded})
SEMI JOIN (SELECT _batch, _ordinal FROM ({recorded}) WHERE {hashed} IN (FROM uneven)) USING (_batch, _ordinal);

CREATE TEMP TABLE pairs (_batch BIGINT, _ordinal BIGINT, _lb_line BIGINT, _lb_how VARCHAR)
