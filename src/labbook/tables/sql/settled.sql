SELECT * FROM (FROM ({graded}) WHERE NOT _valid)
ANTI JOIN (SELECT _batch, _ordinal FROM ({trials}) WHERE NOT _valid) USING (_batch, _ordinal)
