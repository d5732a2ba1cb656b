-- The retired versions of corrected rows that have no version left, each with the entry that retired it.
SELECT * REPLACE (_lb_retired_by AS _entry)
FROM ({stored})
JOIN (SELECT {batch} AS _batch, {ordinal} AS _ordinal, {entry} AS _lb_retired_by FROM {files}) USING (_batch, _ordinal)
SEMI JOIN {patch} USING (_lb_batch, _lb_ordinal)
ANTI JOIN (
    SELECT _lb_batch, _lb_ordinal FROM ({recorded}) SEMI JOIN {patch} USING (_lb_batch, _lb_ordinal)
) USING (_lb_batch, _lb_ordinal)
