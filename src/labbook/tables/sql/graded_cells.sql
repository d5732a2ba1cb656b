SELECT _row, {columns} FROM ({file}) JOIN (SELECT _ordinal, _row FROM matched) USING (_ordinal) ORDER BY _ordinal
