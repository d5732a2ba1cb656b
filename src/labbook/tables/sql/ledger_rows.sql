FROM read_json({file}, format = 'nd', hive_partitioning = false, columns = {{{types}}})
