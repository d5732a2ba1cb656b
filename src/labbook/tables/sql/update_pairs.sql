-- Rows not paired yet are paired as multisets: the nth with a fingerprint on one side to the nth on the other.
INSERT INTO pairs
SELECT _batch, _ordinal, _lb_line, '{how}'
FROM (
    SELECT _batch, _ordinal, print, row_number() OVER (PARTITION BY print ORDER BY {order}) AS nth
    FROM (
        SELECT _batch, _ordinal, _lb_place, _valid, {print} AS print
        FROM ({recorded})
        JOIN (SELECT _batch, _ordinal, _valid FROM earlier ANTI JOIN pairs USING (_batch, _ordinal))
        USING (_batch, _ordinal)
    )
)
JOIN (
    SELECT _lb_line, print, row_number() OVER (PARTITION BY print ORDER BY _lb_line) AS nth
    FROM (
        SELECT _ordinal AS _lb_line, {print} AS print
        FROM ({file}) ANTI JOIN (SELECT _lb_line AS _ordinal FROM pairs) USING (_ordinal)
    )
) USING (print, nth)
