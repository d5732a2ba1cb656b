SELECT {columns}, if(_lb_batch < 0, NULL, {row_id}) AS _row FROM ({versions}) ORDER BY _ordinal
