CREATE OR REPLACE TEMP TABLE listed AS
SELECT _ordinal, {row_id} AS _row
FROM candidates SEMI JOIN ({ids}) AS ids(_lb_batch, _lb_ordinal) USING (_lb_batch, _lb_ordinal)
