SELECT _lb_set_batch, _lb_word, bit_or(_lb_bits) AS _lb_bits FROM ({words}) GROUP BY ALL ORDER BY ALL
