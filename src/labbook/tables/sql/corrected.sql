SELECT {values}, {places}, _lb_invalidated IS TRUE AS _lb_invalidated, _lb_regraded_by
FROM ({rows}) LEFT JOIN {patch} USING (_lb_batch, _lb_ordinal)
