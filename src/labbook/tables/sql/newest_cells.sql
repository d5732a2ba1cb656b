-- Ledger order puts an entry after its ancestors, so the greatest place holds the causally latest write.
SELECT _lb_batch, _lb_ordinal, arg_max(_lb_regraded_by, _lb_regrade) AS _lb_regraded_by, {cells}
FROM ({writes})
GROUP BY _lb_batch, _lb_ordinal
ORDER BY _lb_batch, _lb_ordinal
