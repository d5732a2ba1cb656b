-- Invalid trials that have been run again: a valid row has their key, or a later attempt that failed too.
SELECT _batch, _ordinal
FROM ({rivals})
WHERE {has_key}
QUALIFY NOT _valid AND row_number() OVER (PARTITION BY {key} ORDER BY _valid DESC, _lb_place DESC, _ordinal DESC) > 1
