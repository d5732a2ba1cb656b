-- Those that the invalid-when rule alone made invalid, and still does.
CREATE TEMP TABLE still_invalid AS
SELECT _ordinal FROM candidates
SEMI JOIN (FROM earlier WHERE NOT _lb_invalidated) USING (_lb_batch, _lb_ordinal)
WHERE NOT _valid
