row(
    count(if(cells[{at}].filled, 1, NULL)),
    count(cells[{at}].number),
    count(nullif(cells[{at}].number, 0)),
    sum(cells[{at}].number),
    coalesce(min(cells[{at}].number) < max(cells[{at}].number), false)
)
