-- No cell can equal this nullstr. With the default, DuckDB would pass a row that has an extra, empty field.
SELECT {cells}
FROM read_csv(
    {files}, columns = {{{fields}}}, header = {header}, delim = {delimiter}, quote = '"', escape = '"',
    nullstr = chr(1) || chr(2) || chr(3), auto_detect = false, strict_mode = true, compression = 'none',
    hive_partitioning = false, max_line_size = {line_bytes}, buffer_size = {buffer_bytes}{line_end}
)
WHERE {is_data}
