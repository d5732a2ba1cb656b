-- True if the whole interval is above the number, and false if none of it is. An end within rounding is not above.
-- The ends are read as JSON so that any operand binds, and a wrong one gets labbook's message.
CASE
    WHEN NOT ({is_estimate} OR typeof($1) = '"NULL"') OR NOT isfinite($2) THEN error({refusal})
    WHEN json_extract(to_json($1), 'low')::DOUBLE - $2 > {tie} * abs($2) THEN true
    WHEN json_extract(to_json($1), 'high')::DOUBLE - $2 <= {tie} * abs($2) THEN false
END
