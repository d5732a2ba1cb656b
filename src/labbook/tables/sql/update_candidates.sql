SELECT * FROM ({rows})
WHERE _ordinal IN (
    SELECT _lb_line FROM pairs JOIN earlier USING (_batch, _ordinal) WHERE _lb_how = 'key' AND NOT _valid
)
