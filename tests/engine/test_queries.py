import subprocess
import sys

import duckdb
import msgspec
import pytest
from pytest import approx

from labbook import LabbookError, RefusedError, engine
from labbook.engine import Mode, Result, functions
from labbook.engine.quoting import identifier, literal

ORDINARY = [
    "SELECT * EXCLUDE (x) REPLACE (i + 1 AS i) RENAME (model AS m) FROM flat ORDER BY i",
    "SELECT * FROM models FULL JOIN (FROM flat WHERE i < 2) USING (model) ORDER BY ALL",
    "SELECT * FROM (FROM flat WHERE i < 2) RIGHT JOIN models USING (model) ORDER BY ALL",
    "SELECT m.*, i FROM flat NATURAL JOIN models m ORDER BY i",
    "SELECT COLUMNS('^[ip]'), #1 FROM flat ORDER BY i",
    "SELECT max(COLUMNS(*)) FROM flat",
    "SELECT s.*, unnest(s) FROM (SELECT {'a': i, 'b': x} AS s FROM flat) ORDER BY ALL",
    "SELECT i + 1 AS j, j * 2 AS k FROM flat WHERE k > 50 ORDER BY j DESC LIMIT 3 OFFSET 1",
    "SELECT DISTINCT ON (model) model, i FROM flat ORDER BY model, i DESC",
    "SELECT model, passed, count(*), grouping(passed) FROM flat GROUP BY CUBE (model, passed) ORDER BY ALL",
    "SELECT i, sum(i) OVER w FROM flat WINDOW w AS (ORDER BY i ROWS 1 PRECEDING) QUALIFY lag(i) OVER w > 20 ORDER BY i",
    "SELECT model, (SELECT max(i) FROM flat f WHERE f.model = m.model) FROM models m ORDER BY 1",
    "FROM models m, LATERAL (WITH z AS (FROM flat f WHERE f.model = m.model) SELECT sum(i) FROM z) ORDER BY 1",
    "SELECT (SELECT sum(u) FROM unnest([price, 1]) t(u)) FROM models ORDER BY 1",
    "WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < 3) "
    "FROM n JOIN models ON k = price ORDER BY k",
    "WITH flat AS (FROM flat WHERE i < 3), b(name) AS (FROM flat) SELECT name, i FROM b ORDER BY i",
    "SELECT model FROM flat EXCEPT SELECT 'ash' ORDER BY 1 DESC",
    "SELECT 2 AS a UNION ALL BY NAME SELECT 1 AS b, 0 AS a",
    "SELECT model FROM flat WHERE i < 4 UNION SELECT model FROM models ORDER BY model",
    "PIVOT (SELECT model, passed, i FROM flat) ON model USING sum(i) ORDER BY passed",
    "PIVOT (SELECT model, passed, i FROM flat) ON model IN ('ash'), passed USING sum(i)",
    "UNPIVOT models ON model, family ORDER BY ALL",
    "SELECT i, price FROM flat ASOF JOIN models ON i >= price ORDER BY i",
    "SELECT model.upper(), [v + price FOR v IN [1, 2]], 'it''s', E'a\\nb' FROM models ORDER BY 1",
    "SELECT range FROM range(2) r",
    """SELECT (s)."it's", s."it's" + 1 AS b FROM (SELECT {"it's": 1} AS s) GROUP BY ALL""",
    "VALUES (2, 'b'), (1, 'a');",
]


@pytest.fixture(scope="module")
def bare(lab):
    database = duckdb.connect()
    for name in ("flat", "models"):
        database.register(name, lab.sql(f"FROM {name}").to_arrow_table())
    return database


@pytest.mark.parametrize("query", ORDINARY)
@pytest.mark.parametrize("mode", [Mode.FINDING, Mode.AD_HOC])
def test_ordinary_sql_gives_what_duckdb_gives(lab, bare, query, mode):
    assert list(lab.query(query, mode=mode).rows) == bare.execute(query).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT model, {} AS r FROM flat GROUP BY ALL ORDER BY r DESC, model",
        "SELECT model, passed, grouping(model, passed), {} FROM flat GROUP BY ROLLUP (model, passed) ORDER BY 1, 2",
        "SELECT upper(model) AS m, {} AS r, count(*) FROM flat WHERE m <> 'ASH' GROUP BY m HAVING r > 0.25",
        "SELECT i % 2 + 1, {} + geomean(x + 1) FROM flat f GROUP BY f.i % 2 ORDER BY max(i)",
        "SELECT 1 AS k, family, {} FROM flat JOIN models USING (model) GROUP BY 1, 2 ORDER BY 2",
        "SELECT model, rank() OVER (ORDER BY {}) AS place FROM flat GROUP BY model QUALIFY place = 1",
        "SELECT DISTINCT {} FROM flat GROUP BY model ORDER BY 1",
        "SELECT model, {}, (SELECT price FROM models m WHERE m.model = flat.model) FROM flat GROUP BY 1 ORDER BY 1",
        "SELECT nullif(model, 'ash') AS m, {} FROM flat GROUP BY GROUPING SETS ((m), ()) ORDER BY 1, 2",
        "FROM models WHERE price / 10 < (SELECT {} FROM flat) ORDER BY price",
    ],
)
def test_an_estimator_behaves_as_any_aggregate_does(find, bare, query):
    expected = bare.execute(query.format("avg(passed::INT)")).fetchall()
    assert expected
    assert engine.same_value(find(query.format("rate(passed).estimate")).rows, expected)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT model, rate(passed) AS r FROM runs GROUP BY ALL HAVING r.n > 1 ORDER BY r.low DESC",
        "SELECT model, rate(passed) AS passed FROM runs GROUP BY ALL ORDER BY passed.low DESC",
        "SELECT model, times(r, 2) AS d FROM findings.board ORDER BY d.low DESC",
        "FROM findings.board ORDER BY findings.board.r.low DESC",
        "FROM findings.board WHERE model < 'f' UNION ALL FROM findings.board WHERE model > 'f' ORDER BY r.low DESC",
    ],
)
def test_an_estimates_fields_can_be_named(find, query):
    assert [row[0] for row in find(query).rows] == ["oak", "elm", "ash"]


def test_row_ids_can_be_named_but_are_not_in_star(book, find):
    book.record([{"a": 1}, {"a": 1}], "t")
    assert find("SELECT DISTINCT * FROM t WHERE _row IS NOT NULL", book).rows == ((1,),)
    assert len(find("SELECT x._row FROM t x NATURAL JOIN t y", book).rows) == 4
    assert find("SELECT _row, COLUMNS(*) FROM t", book).names == ("_row", "a")


def test_findings_cannot_read_each_other_in_a_cycle(book):
    book.record_finding("a", title="A", sql="SELECT 1 AS x")
    book.record_finding("b", title="B", sql="FROM findings.a")
    assert book.query("FROM findings.b").findings == ("a", "b")
    with pytest.raises(LabbookError, match="cycle"):
        book.record_finding("a", title="A", sql="FROM findings.b")


def test_a_finding_gives_the_same_bits_on_every_run(book, find):
    rows = "SELECT i % 3 AS g, i, [1e16, 1, -1e16, 0.1][1 + i % 4] AS x FROM range(400000) t(i)"
    book.record(duckdb.sql(rows).to_arrow_table(), "t")
    query = "SELECT g, sum(x), any_value(i), arg_max(i, g), average(x) FROM t GROUP BY ALL"
    assert len({repr(find(query, book).rows) for _ in range(6)}) == 1


def test_ties_and_groups_come_in_a_fixed_order(find):
    assert find("SELECT -i FROM flat ORDER BY passed LIMIT 2").rows == ((-29,), (-27,))
    assert [row[0] for row in find("SELECT -i, count(*) FROM flat GROUP BY ALL").rows] == list(range(-29, 1))


def test_a_result_survives_json(find):
    result = find(
        "SELECT rate(passed), DATE '2026-01-02', 1.5, 'nan'::DOUBLE, '-inf'::DOUBLE, [{'a': 1}], "
        "TIMESTAMPTZ '2026-01-02 03:04:05+01', 2::HUGEINT << 100, '\\x00a'::BLOB FROM runs"
    )
    assert result.rows[0][1:] == (
        "2026-01-02",
        1.5,
        None,
        "-Infinity",
        [{"a": 1}],
        "2026-01-02T02:04:05+00:00",
        2**101,
        "\\x00a",
    )
    again = msgspec.json.decode(msgspec.json.encode(result), type=Result)
    assert again.rows == result.rows
    assert engine.holds("#2 < DATE '2027-01-01' AND #5 < 0 AND #6[1].a = 1", again)


def test_results_are_compared_with_a_tolerance(find):
    def of(x):
        return find(f"SELECT average(x + {x}) AS a, {x}::DOUBLE + 1 AS b FROM flat")

    assert of(0).same_as(of(1e-13))
    assert not of(0).same_as(of(1e-6))
    assert not engine.same_value(10**15, 10**15 + 1)


def test_the_rows_behind_a_result_row_can_be_queried(find):
    result = find(
        "WITH early AS (FROM runs WHERE epoch < 2) SELECT family, nullif(task % 2, 0) AS odd, rate(passed) "
        "FROM early JOIN models USING (model) WHERE task IN (SELECT i FROM flat WHERE i > 2) GROUP BY ALL"
    )
    assert [len(find(result.rows_behind(i)).rows) for i in range(4)] == [row[2].n for row in result.rows]
    assert find("FROM findings.board").rows_behind(0) is None


def test_large_results_stream_or_are_cut_short(lab):
    _, rows = lab.stream("FROM range(10000000000)")
    assert next(rows) == (0,)
    assert lab.sql("FROM range(10000000000)").limit(1).fetchall() == [(0,)]
    result = lab.query("FROM flat", max_rows=2)
    assert (len(result.rows), result.truncated) == (2, True)


def test_a_relation_holds_estimates_as_structs(lab, value):
    relation = lab.sql("SELECT rate(passed) AS r FROM runs")
    assert relation.select("r.low").fetchall() == [(approx(value("SELECT rate(passed) FROM runs").low),)]


@pytest.mark.parametrize(
    "text", ["it's", 'a"b', "x'); DROP TABLE t; --", "{0} $1 \\1 ?", "a\nb", "ü.ß", "unit", "id"]
)
def test_names_and_values_stay_text(book, find, text):
    book.record([{text: text, "y": True}, {text: "other", "y": False}], "t", unit=text)
    name = identifier(text)
    result = find(
        f"SELECT {name}, rate(y) AS {identifier(text + '!')} FROM t WHERE {name} = {literal(text)} GROUP BY ALL",
        book,
    )
    assert (result.names, result.rows[0][0], result.rows[0][1].k) == ((text, text + "!"), text, 1)
    assert find(result.rows_behind(0), book).rows == ((text, True),)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT pased FROM runs", '(?s)"pased" not found.*"passed"'),
        ("SELECT rate(pased) FROM runs", '(?s)"pased" not found.*"passed"'),
        ("FROM run", "Did you mean runs"),
        ("SELECT 1\nFROM runs WHERE AND", "line 2"),
        ("", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SELECT ?", "no parameters"),
        ("SELECT '\0'", "NUL"),
        pytest.param("SELECT " + "1, " * 70_000 + "1", "limit is 200,000", id="long"),
        pytest.param("SELECT " + "(SELECT " * 150 + "1" + ")" * 150, "nested", id="deep"),
        pytest.param("SELECT 1" + " + 1" * 5000, "nested", id="chain"),
        pytest.param(
            "SELECT i AS a0, " + "".join(f"a{i} + a{i} AS a{i + 1}, " for i in range(40)) + "1 FROM flat",
            "aliases",
            id="aliases",
        ),
        ("FROM range(100001)", "at most 100,000 rows"),
        ("SELECT range, rate(true) FROM range(200001) GROUP BY ALL", "200,001 groups"),
    ],
)
def test_bad_sql_gets_a_message_in_the_users_terms(find, query, message):
    with pytest.raises(RefusedError, match=message) as refusal:
        find(query)
    assert "read_parquet" not in str(refusal.value)


def test_the_familiar_functions_are_what_duckdb_says_they_are():
    aggregates, unrepeatable = functions.listed().aggregates, functions.listed().unrepeatable
    assert aggregates >= functions.FAMILIAR_AGGREGATES | {"geomean"}
    assert not functions.FAMILIAR_SCALARS & (aggregates | unrepeatable)
    assert not (functions.ESTIMATORS | functions.ARITHMETIC) & {
        name for (name,) in duckdb.sql("SELECT function_name FROM duckdb_functions()").fetchall()
    }


def test_heavy_libraries_are_imported_only_when_needed(lab):
    script = f"""
import sys, labbook, labbook.engine
assert not {{"duckdb", "sqlglot"}} & sys.modules.keys()
labbook.open({str(lab.root)!r}).query("SELECT model, rate(passed) FROM flat GROUP BY ALL")
assert not {{"sqlglot", "scipy", "numpy", "pandas", "pyarrow"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
