COPY (SELECT {columns} FROM {source} ORDER BY position) TO {file} (
    FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false, USE_TMP_FILE false
)
