SELECT
    count(*) FILTER (_valid),
    count(*) FILTER (NOT _valid),
    count(_lb_regraded_by),
    (SELECT count(*) FROM ({recorded}))
FROM ({trials})
