-- Rows not paired yet are paired as multisets: the nth with a fingerprint on one side to the nth on the other.
INSERT INTO pairs
SELECT _batch, _ordinal, _lb_line, '{how}'
FROM (
    SELECT _batch, _ordinal, _lb_{how}, row_number() OVER (PARTITION BY _lb_{how} ORDER BY {order}) AS nth
    FROM earlier ANTI JOIN pairs USING (_batch, _ordinal)
)
JOIN (
    SELECT _lb_line, _lb_{how}, row_number() OVER (PARTITION BY _lb_{how} ORDER BY _lb_line) AS nth
    FROM later ANTI JOIN pairs USING (_lb_line)
) USING (_lb_{how}, nth)
