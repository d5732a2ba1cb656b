SELECT
    {batch} AS _lb_batch,
    {ordinal} AS _lb_ordinal,
    {place} AS _lb_regrade,
    {entry} AS _lb_regraded_by,
    {counts} AS _lb_counts,
    {cells}
FROM {files}
