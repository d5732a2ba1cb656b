SELECT
    * EXCLUDE (_lb_set_batch, _lb_word, _lb_bits),
    coalesce((_lb_bits >> ({ordinal} & 63)::UBIGINT) & 1::UBIGINT, 0) = 1 AS {flag}
FROM ({rows}) LEFT JOIN ({words}) ON {batch} = _lb_set_batch AND {ordinal} >> 6 = _lb_word
