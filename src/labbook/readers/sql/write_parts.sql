-- A file ends after the row group that takes it past file_size_bytes, so both sizes are well under the limit.
COPY ({select}) TO {folder} (
    FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false,
    ROW_GROUP_SIZE_BYTES '16MB', FILE_SIZE_BYTES '24MB', PRESERVE_ORDER true, RETURN_STATS true
)
