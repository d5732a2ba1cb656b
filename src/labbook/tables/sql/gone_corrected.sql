-- The retired versions of corrected rows that have no version left, each with the entry that retired it.
SELECT * REPLACE (_lb_retired_by AS _entry)
FROM ({stored})
JOIN (SELECT {batch} AS _batch, {ordinal} AS _ordinal, {entry} AS _lb_retired_by FROM {files}) USING (_batch, _ordinal)
SEMI JOIN ({corrected}) USING (_batch, _ordinal)
ANTI JOIN (SELECT _lb_batch, _lb_ordinal FROM ({in_force})) USING (_lb_batch, _lb_ordinal)
