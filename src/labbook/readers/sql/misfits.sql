-- Some cells from each end of those that the column's form does not fit.
list_concat(min({cell}, 10) FILTER ({misfit}), max({cell}, 10) FILTER ({misfit}))
