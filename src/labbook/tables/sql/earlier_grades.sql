-- Each regraded row as it was recorded, and as each regrade but the last in force left it.
WITH
recorded AS NOT MATERIALIZED ({recorded}),
writes AS ({writes}),
revisions AS (
    SELECT _lb_batch, _lb_ordinal, _lb_regraded_by, _lb_counts, {cells}
    FROM writes
    WINDOW so_far AS (PARTITION BY _lb_batch, _lb_ordinal ORDER BY _lb_regrade)
    QUALIFY NOT _lb_counts
        OR _lb_regrade < max(_lb_regrade) FILTER (_lb_counts) OVER (PARTITION BY _lb_batch, _lb_ordinal)
)
SELECT {columns}, _lb_batch, _lb_ordinal, 'regraded' AS _status, _entry
FROM recorded SEMI JOIN (FROM writes WHERE _lb_counts) USING (_lb_batch, _lb_ordinal)
UNION ALL
SELECT {values}, _lb_batch, _lb_ordinal, if(_lb_counts, 'regraded', 'withdrawn'), _lb_regraded_by
FROM recorded JOIN revisions USING (_lb_batch, _lb_ordinal)
