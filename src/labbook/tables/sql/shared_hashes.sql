SELECT hashed
FROM (SELECT {hashed} AS hashed FROM ({one}) WHERE {share})
SEMI JOIN (SELECT {hashed} AS hashed FROM ({other}) WHERE {share}) USING (hashed)
