-- The file's rows that are not stored yet, as a scan. An edited row takes the id of the version that it replaces.
SELECT
    file.*,
    -1 AS _batch,
    coalesce(kept._lb_batch, -1) AS _lb_batch,
    coalesce(kept._lb_ordinal, file._ordinal) AS _lb_ordinal,
    -1 AS _lb_place,
    kept._entry,
    false AS _exhaustive
FROM ({file}) AS file
ANTI JOIN (FROM pairs WHERE _lb_how = 'whole') AS unchanged ON file._ordinal = unchanged._lb_line
LEFT JOIN (
    FROM pairs JOIN earlier USING (_batch, _ordinal) WHERE _lb_how IN ('shared', 'key')
) AS kept ON file._ordinal = kept._lb_line
