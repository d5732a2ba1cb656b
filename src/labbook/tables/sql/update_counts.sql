SELECT
    {even} + count(*) FILTER (_lb_how = 'whole') AS unchanged,
    {uneven} - count(_lb_how) AS added,
    count(*) FILTER (_lb_how IN ('shared', 'key')) AS edited,
    count(*) FILTER (_lb_how = 'rerun') AS rerun,
    count(*) FILTER (_lb_how IS NULL) AS retired,
    count(*) FILTER (_lb_corrected AND _lb_how IN ('shared', 'key')) AS corrected_edited,
    count(*) FILTER (_lb_corrected AND (_lb_how IS NULL OR _lb_how = 'rerun')) AS corrected_retired
FROM earlier LEFT JOIN pairs USING (_batch, _ordinal)
