-- The files that have the very same columns, and so can be read in one scan.
SELECT list(file_name)
FROM (
    SELECT
        file_name,
        list(
            (name, type, type_length, repetition_type, num_children, converted_type, scale, precision, logical_type)
            ORDER BY column_id
        ) AS layout
    FROM parquet_schema({files})
    GROUP BY file_name
)
GROUP BY layout
