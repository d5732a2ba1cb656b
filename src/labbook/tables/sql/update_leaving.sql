SELECT _batch, _ordinal, _entry FROM earlier ANTI JOIN (FROM pairs WHERE _lb_how = 'whole') USING (_batch, _ordinal)
