SELECT
    0::BIGINT AS _lb_batch, 0::BIGINT AS _lb_ordinal, 0 AS _lb_regrade, '' AS _lb_regraded_by, false AS _lb_invalidates
WHERE false
