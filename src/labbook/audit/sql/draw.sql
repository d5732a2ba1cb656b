-- The order depends on the seed and the row alone, so a larger sample holds every smaller one.
CREATE TEMP TABLE drawn AS
SELECT row_id, grade FROM graded
JOIN (VALUES {shares}) AS shares(grade, share) USING (grade)
QUALIFY row_number() OVER (PARTITION BY grade ORDER BY md5_number({seed} || ':' || row_id), row_id) <= share
