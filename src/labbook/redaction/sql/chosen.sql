-- The rows whose cells go. In order, so that each batch finds its own without reading the rest.
CREATE OR REPLACE TEMP TABLE chosen AS
SELECT id, split_part(id, ':', 1) AS batch FROM unnest(string_split(?, ' ')) AS given(id) ORDER BY id
