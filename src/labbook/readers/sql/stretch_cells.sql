row(
    count(if(cells[{at}].filled, 1, NULL)),
    count(cells[{at}].number),
    count(nullif(cells[{at}].number, 0)),
    coalesce(sum(cells[{at}].number), 0),
    coalesce(min(cells[{at}].number), 'inf'::DOUBLE),
    coalesce(max(cells[{at}].number), '-inf'::DOUBLE)
)
