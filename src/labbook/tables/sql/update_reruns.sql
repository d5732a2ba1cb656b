UPDATE pairs SET _lb_how = 'rerun'
WHERE _lb_line IN (SELECT _ordinal FROM candidates EXCEPT SELECT _ordinal FROM still_invalid)
