-- Keys that both sides have, with the rows that each has for them, where they cannot be paired off.
WITH
    own AS (SELECT {keys}, count(*) AS own_rows FROM own_keys GROUP BY ALL),
    other AS (SELECT {keys}, count(*) AS other_rows, {kinds} AS kinds FROM other_keys GROUP BY ALL)
SELECT own_rows, other_rows, {shown} FROM own JOIN other USING ({keys})
WHERE own_rows <> other_rows OR kinds > 1
ORDER BY {keys} LIMIT 3
