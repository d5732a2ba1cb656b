SELECT *, {row_id} AS _row
FROM ({trials}) SEMI JOIN ({named}) AS named(_lb_batch, _lb_ordinal) USING (_lb_batch, _lb_ordinal)
