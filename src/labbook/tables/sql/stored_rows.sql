SELECT {columns}, _batch, _ordinal, {row_batch} AS _lb_batch, {row_ordinal} AS _lb_ordinal, _lb_place, _entry, _exhaustive
FROM (
    SELECT
        *,
        {batch} AS _batch,
        {start} + file_row_number AS _ordinal,
        {place} AS _lb_place,
        {entry} AS _entry,
        {exhaustive} AS _exhaustive
    FROM {files}
)
