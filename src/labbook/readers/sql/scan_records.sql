read_json(
    {file}, format = 'newline_delimited', records = true, columns = {{{columns}}}, compression = 'uncompressed',
    hive_partitioning = false, maximum_object_size = {object_bytes}
)
