SELECT {values}, {places}, _lb_regraded_by FROM ({rows}) LEFT JOIN {cells} USING (_lb_batch, _lb_ordinal)
