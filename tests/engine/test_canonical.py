import pytest

from labbook import engine


@pytest.mark.parametrize(
    "query",
    ["select a, rate(b) from t group by all", "pivot t on a in (1) using sum(b) order by c", "r.low > 0.5"],
)
def test_layout_comments_and_keyword_case_do_not_count(query):
    relaid = query.replace(" ", "\n  /* why */ ").replace("select", "SELECT").replace("using", "USING")
    assert engine.fingerprint(f"-- note\n{relaid};\n-- end") == engine.fingerprint(query)


def test_any_change_of_meaning_counts():
    queries = [
        "SELECT rate(b) FROM t",
        "SELECT rate(b) AS r FROM t",
        "SELECT rate(b) AS R FROM t",
        "SELECT rate(b, level := 0.9) FROM t",
        "SELECT rate(b, level := 0.99) FROM t",
        "SELECT rate(b) FILTER (a = 'x') FROM t",
        "SELECT rate(b) FILTER (a = 'X') FROM t",
        "SELECT a / b FROM t",
        "SELECT a // b FROM t",
        "FROM t JOIN u USING (a)",
        "FROM t POSITIONAL JOIN u",
    ]
    assert len(set(map(engine.fingerprint, queries))) == len(queries)


def test_what_a_query_reads_leaves_out_its_ctes():
    reads = engine.reads("WITH t AS (SELECT A FROM t), c AS (FROM invalid.u) SELECT b FROM t, c, findings.f")
    assert (reads.tables, reads.findings, reads.columns, reads.every_column) == (
        ("t", "u"),
        ("f",),
        {"a", "b"},
        True,
    )
    assert not engine.reads("SELECT count(*) FROM t").every_column
