-- The file's rows that are not stored yet. An edited row takes the id of the version that it replaces.
SELECT file.* REPLACE (
    coalesce(kept._lb_batch, file._lb_batch) AS _lb_batch,
    coalesce(kept._lb_ordinal, file._lb_ordinal) AS _lb_ordinal,
    coalesce(kept._entry, file._entry) AS _entry
)
FROM ({file}) AS file
ANTI JOIN (FROM pairs WHERE _lb_how = 'whole') AS unchanged ON file._ordinal = unchanged._lb_line
LEFT JOIN (
    FROM pairs JOIN earlier USING (_batch, _ordinal) WHERE _lb_how IN ('shared', 'key')
) AS kept ON file._ordinal = kept._lb_line
