-- The tail's rows, and those of the bulk that share a key with one of them.
WITH
tail AS MATERIALIZED (SELECT {key}, _batch, _ordinal, _lb_place, _valid FROM ({tail})),
rivals AS MATERIALIZED (SELECT {key}, _batch, _ordinal, _lb_place, _valid FROM ({bulk}) SEMI JOIN tail USING ({key}))
FROM rivals UNION ALL FROM tail
