SELECT
    {columns}, 0::BIGINT AS _batch, 0::BIGINT AS _ordinal, 0::BIGINT AS _lb_batch, 0::BIGINT AS _lb_ordinal,
    0 AS _lb_place, '' AS _entry, false AS _exhaustive
WHERE false
