SELECT count(*), list(DISTINCT _entry) FILTER (_row IS NOT NULL)
FROM (SELECT _lb_batch, _lb_ordinal, _entry FROM ({graded}) WHERE _valid)
LEFT JOIN (SELECT {batch} AS _lb_batch, {ordinal} AS _lb_ordinal, _row FROM matching) USING (_lb_batch, _lb_ordinal)
