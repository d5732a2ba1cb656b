-- Corrected rows that only a dropped column told apart from others, and that the file may still hold.
SELECT 1
FROM (
    SELECT _batch, _ordinal, {shared} AS shared, {whole} AS whole
    FROM ({recorded}) SEMI JOIN earlier USING (_batch, _ordinal) ANTI JOIN pairs USING (_batch, _ordinal)
)
JOIN earlier USING (_batch, _ordinal)
WHERE shared IN (SELECT {shared} FROM ({file}))
GROUP BY shared
HAVING bool_or(_lb_corrected) AND min(whole) < max(whole)
LIMIT 1
