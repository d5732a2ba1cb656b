-- The NULLs in each of the first columns, from the files' footers, so that no row is read.
SELECT column_id, sum(stats_null_count)
FROM parquet_metadata({files})
WHERE column_id < {columns}
GROUP BY column_id
