-- For each file, its rows and a digest of its columns and their types.
SELECT file_name, num_rows, layout
FROM parquet_file_metadata({files})
JOIN (
    SELECT file_name, md5(list(fields ORDER BY column_id)::VARCHAR) AS layout
    FROM (
        SELECT file_name, column_id, row(*COLUMNS(* EXCLUDE (file_name))) AS fields FROM parquet_schema({files})
    )
    GROUP BY file_name
) USING (file_name)
