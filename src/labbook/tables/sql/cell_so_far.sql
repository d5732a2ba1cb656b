coalesce({field}, last_value(if(_lb_counts, {field}, NULL) IGNORE NULLS) OVER so_far) AS {field}
