CREATE TEMP TABLE earlier AS
SELECT * FROM (SELECT _batch, _ordinal, _lb_batch, _lb_ordinal, _lb_place, _entry, {prints} FROM ({recorded}))
JOIN (
    SELECT _batch, _ordinal, _valid, _lb_invalidated, _lb_invalidated OR _lb_regraded_by IS NOT NULL AS _lb_corrected
    FROM ({graded})
) USING (_batch, _ordinal);

CREATE TEMP TABLE later AS SELECT _ordinal AS _lb_line, {prints} FROM ({file});

CREATE TEMP TABLE pairs (_batch BIGINT, _ordinal BIGINT, _lb_line BIGINT, _lb_how VARCHAR)
