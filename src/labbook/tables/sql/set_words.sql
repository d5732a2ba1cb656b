SELECT _batch AS _lb_set_batch, _ordinal >> 6 AS _lb_word, 1::UBIGINT << (_ordinal & 63)::UBIGINT AS _lb_bits FROM ({ids})
