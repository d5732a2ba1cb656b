import csv
import gzip
import json
from collections import Counter

import pytest

from labbook.stats import Pairs, Sample, average, difference, pass_all, pass_at, rate


def binary(k, n):
    return Sample(n=n, total=k, binary=True)


def paired(both, first_only, second_only, neither, level=0.95):
    n, net = both + first_only + second_only + neither, first_only - second_only
    squares = first_only + second_only - net**2 / n
    pairs = Pairs(count=n, total=net, squares=squares, gained=first_only, lost=second_only)
    return difference(binary(both + first_only, n), binary(both + second_only, n), pairs, level=level)


def test_published_values_are_met(samples, reduce):
    intervals = {
        "wilson": lambda level, k, n: rate(binary(k, n), level=level),
        "clopper_pearson": lambda level, k, n: rate(binary(k, n), level=level, method="exact"),
        "newcombe_independent": lambda level, k1, n1, k2, n2: difference(
            binary(k1, n1), binary(k2, n2), level=level
        ),
        "tango": paired,
    }
    values = {
        "mcnemar_midp": lambda b, c: paired(0, b, c, 0).p,
        "pass_at_k": lambda n, c, k: pass_at([(n, c, 1)], k).estimate,
        "clustered_se_cr1": lambda clusters: average(reduce.units(*clusters), weight="rows").se,
    }
    rows = list(csv.DictReader((samples / "reference-intervals.csv").read_text().splitlines()))
    assert {row["method"] for row in rows} == {*intervals, *values, "mcnemar_exact"}
    for row in rows:
        inputs, tolerance = json.loads(row["inputs"]), 0.5 * 10 ** -int(row["decimals"])
        if row["method"] in intervals:
            e = intervals[row["method"]](level=float(row["level"]), **inputs)
            assert (e.low, e.high) == pytest.approx((float(row["low"]), float(row["high"])), abs=tolerance), (
                row
            )
        elif row["method"] in values:
            assert values[row["method"]](**inputs) == pytest.approx(float(row["value"]), abs=tolerance), row


def test_tau_bench_gives_its_published_figures(samples, reduce):
    tasks = {}
    for row in json.loads(gzip.decompress((samples / "tau-bench-airline.json.gz").read_bytes())):
        tasks.setdefault(row["task_id"], []).append(row["reward"])
    tallies = [
        (*task, count) for task, count in Counter((len(t), int(sum(t))) for t in tasks.values()).items()
    ]
    assert [round(pass_all(tallies, k).estimate, 3) for k in (1, 2, 3, 4)] == [0.420, 0.273, 0.220, 0.200]
    reward = average(reduce.units(*tasks.values()))
    assert (round(reward.se, 6), reward.method) == (0.052216, "Student t, clustered")
