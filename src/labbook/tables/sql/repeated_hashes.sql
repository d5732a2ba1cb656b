SELECT {hashed} AS hashed FROM ({one}) WHERE {share} GROUP BY 1 HAVING count(*) > 1
