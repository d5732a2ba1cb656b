CREATE TEMP TABLE matched AS
SELECT file._ordinal, {row_id} AS _row, trials._entry {values}
FROM ({file}) AS file JOIN ({trials}) AS trials ON {equal}
