SELECT
    count(*) AS episodes,
    count(*) FILTER (first.won IS NULL) AS unmatched,
    count(*) FILTER (first.won_on IS DISTINCT FROM if(again.won_on <= 8, again.won_on, NULL)) AS disagreements
FROM map_supplement AS again
LEFT JOIN map_primary AS first USING (case_id, policy, rope)
