-- Most rows of a large file stand as they were. Under a hash whose rows weigh the same on both sides, they are the
-- same rows, so only those under the other hashes need pairing.
INSERT INTO uneven
SELECT hashed
FROM (
    SELECT {hashed} AS hashed, {weight} AS weight FROM ({recorded}) WHERE {share}
    UNION ALL
    SELECT {hashed}, -{weight} FROM ({file}) WHERE {share}
)
GROUP BY hashed
HAVING sum(weight) <> 0
