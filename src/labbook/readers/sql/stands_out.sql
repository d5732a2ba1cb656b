-- A marked row has a larger number than any other row, or a fraction where the others have whole numbers.
max(abs({number})) FILTER ({marked}) > max(abs({number})) FILTER (NOT {marked})
OR bool_or({number} <> trunc({number})) FILTER ({marked})
    AND bool_and({number} = trunc({number})) FILTER (NOT {marked})
