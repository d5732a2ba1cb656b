import pytest

from labbook import RefusedError, engine
from labbook.stats import Estimate


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("r.low > 0.01 -- all of them", True),
        ("r.low > 0.5", False),
        ("model <> 'elm' OR exceeds(r, r.estimate)", None),
        ("CASE model WHEN 'ash' THEN false WHEN 'elm' THEN NULL ELSE true END", False),
        ("model = 'oak' OR r.estimate < (SELECT r.estimate FROM result WHERE model = 'oak')", True),
        ("count(*) = 3", True),
    ],
)
def test_a_claim_is_a_three_valued_and_over_the_rows(find, claim, verdict):
    assert engine.holds(claim, find("FROM findings.board")) is verdict


@pytest.mark.parametrize(
    ("estimate", "number", "verdict"),
    [
        (Estimate(estimate=2, low=1, high=3), "0.5", True),
        (Estimate(estimate=2, low=1, high=3), "1", None),
        (Estimate(estimate=2, low=1, high=3), "3", False),
        (Estimate(estimate=2, low=1, high=3), "NULL", None),
        (Estimate(estimate=2, low=1), "99", None),
        (Estimate(estimate=2, low=1), "0", True),
        (Estimate(estimate=-2, low=-3, high=0), "0", False),
        (Estimate(estimate=0.3, low=0.1 + 0.2, high=0.1 + 0.2), "0.3", False),
        (Estimate(estimate=None), "0", None),
        (None, "0", None),
    ],
)
def test_exceeds_is_unknown_while_the_interval_spans_the_number(estimate, number, verdict):
    result = engine.Result(columns=(engine.Column("r", "ESTIMATE"),), rows=((estimate,),))
    assert engine.holds(f"exceeds(r, {number})", result) is verdict


@pytest.mark.parametrize("span", ["90 seconds", "26 hours", "50 hours", "-1.5 seconds"])
def test_a_claim_reads_a_span_of_time(find, span):
    assert engine.holds(f"took = INTERVAL '{span}'", find(f"SELECT INTERVAL '{span}' AS took")) is True


def test_a_claim_on_no_rows_is_inconclusive(find):
    assert engine.holds("count(*) = 0", find("FROM findings.board WHERE false")) is None


@pytest.mark.parametrize(
    "claim",
    [
        "r.low",
        "r",
        "r > r",
        "r > 0.5",
        "nope",
        "random() > 0",
        "true FROM runs",
        "true, false",
        "EXISTS (FROM runs)",
        "",
    ],
)
def test_a_claim_that_is_no_condition_on_the_result_is_refused(find, claim):
    with pytest.raises(RefusedError):
        engine.holds(claim, find("FROM findings.board"))


@pytest.mark.parametrize(
    "condition",
    [
        "i IN (SELECT 1)",
        "random() < 0.5",
        "count(*) > 1",
        "row_number() OVER () = 1",
        "unnest([true])",
        "i",
        "nope = 1",
        "true) OR (true",
        "true; DROP TABLE t",
        "current_setting('threads') > 0",
    ],
)
def test_an_invalid_when_rule_depends_on_one_row_alone(book, ledger_files, condition):
    before = ledger_files(book)
    with pytest.raises(RefusedError):
        book.record([{"i": 1}], "t", invalid_when=condition)
    assert ledger_files(book) == before


def test_a_rule_that_is_null_leaves_the_row_valid(book):
    book.record([{"error": None}, {"error": "net"}], "t", invalid_when="error = 'net' -- dropped")
    assert book.query("FROM t").rows == ((None,),)


def test_rows_can_be_invalidated_by_another_table(book):
    book.record([{"i": i} for i in range(4)], "t")
    book.record([{"j": 1}, {"j": 3}], "bad")
    with pytest.raises(RefusedError, match="not true or false"):
        book.invalidate("t", where="i")
    book.invalidate("t", where="EXISTS (FROM bad WHERE j = t.i)")
    assert book.query("FROM t ORDER BY i").rows == ((0,), (2,))
