import signal
import threading

import pytest

import labbook
from labbook import RefusedError, engine
from labbook.engine import Mode, sandbox


@pytest.fixture
def csv(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("passed\ntrue\nfalse\n")
    return path


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize(
    "query",
    [
        "COPY runs TO '{object}'",
        "COPY (SELECT 1) TO '{new}'",
        "SELECT 1; COPY (SELECT 1) TO '{new}'",
        "ATTACH '{new}'",
        "EXPORT DATABASE '{new}'",
        "CREATE TABLE t AS SELECT 1",
        "SET threads = 4",
        "WITH d AS (DELETE FROM runs RETURNING *) FROM d",
        "SELECT (WITH d AS (UPDATE runs SET passed = true RETURNING 1) FROM d)",
        "FROM query('SELECT 1')",
        "FROM query_table('runs')",
        "FROM enable_logging(storage = 'file', storage_path = '{new}')",
    ],
)
def test_no_query_writes(lab, ledger_files, tmp_path, query, mode):
    before = ledger_files(lab)
    with pytest.raises(RefusedError):
        lab.query(query.format(object=max(before), new=tmp_path / "new"), mode=mode)
    assert ledger_files(lab) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("mode", [Mode.FINDING, Mode.CONFINED])
@pytest.mark.parametrize(
    "query",
    [
        "FROM read_csv('{csv}')",
        "FROM '{csv}'",
        "FROM read_blob('{object}')",
        "FROM glob('{object}')",
        "FROM flat ORDER BY (SELECT count(*) FROM '{csv}')",
        'FROM (WITH "{csv}" AS (SELECT 1) SELECT 1), "{csv}"',
        "SELECT current_setting('allowed_directories')",
        "FROM duckdb_settings()",
        "FROM pg_settings",
        "FROM information_schema.tables",
        "SELECT json_serialize_plan('FROM read_csv(''{csv}'')')",
    ],
)
def test_findings_and_confined_queries_read_no_file_or_setting(lab, ledger_files, csv, query, mode):
    with pytest.raises(RefusedError):
        lab.query(query.format(csv=csv, object=max(ledger_files(lab))), mode=mode)


def test_duckdb_itself_also_keeps_a_finding_from_other_files(csv):
    with pytest.raises(Exception, match="Permission"):
        sandbox.database(Mode.FINDING, []).cursor().execute(f"FROM read_csv('{csv}')")


def test_a_notebook_in_a_folder_with_glob_characters_can_be_read(tmp_path, find):
    book = labbook.init(tmp_path / "it's [1]*")
    book.record([{"a": 1}], "t")
    assert find("FROM t", book).rows == ((1,),)


def test_ad_hoc_queries_read_the_users_files(lab, csv):
    assert lab.query(f"SELECT rate(own.passed) FROM '{csv}'").rows[0][0].estimate == 0.5


@pytest.mark.parametrize(
    "query",
    [
        "SELECT random()",
        "SELECT uuid()",
        "SELECT now()",
        "SELECT current_date",
        "SELECT ago(INTERVAL 1 DAY)",
        "SELECT age(DATE '2020-01-01')",
        "FROM flat USING SAMPLE 3",
        "FROM flat TABLESAMPLE 50%",
        "FROM flat ORDER BY (SELECT random())",
    ],
)
def test_a_finding_must_be_repeatable(lab, find, query):
    with pytest.raises(RefusedError, match="same result on every run"):
        find(query)
    with pytest.raises(RefusedError, match="same result on every run"):
        engine.check(query)
    assert lab.query(query).columns


def test_an_estimator_refuses_random_rows_even_ad_hoc(lab):
    with pytest.raises(RefusedError, match="cannot sample"):
        lab.query("SELECT rate(passed) FROM flat WHERE random() < 0.5")


def test_only_ad_hoc_queries_read_the_ledger(lab, find):
    assert lab.query("SELECT count(*) > 3 FROM ledger.entries", mode=Mode.CONFINED).rows == ((True,),)
    with pytest.raises(RefusedError, match="result tables only"):
        find("FROM ledger.entries")


def test_a_query_can_be_given_a_time_limit(lab):
    with pytest.raises(RefusedError, match="stopped after"):
        lab.query("SELECT sum(hash(range)) FROM range(1000000000000)", seconds=0.1)


def test_ctrl_c_stops_a_query_even_under_the_signal_handler_of_polars(lab):
    import polars  # noqa: F401

    ctrl_c = threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    too_late = threading.Timer(50, lambda: None)
    with pytest.raises(KeyboardInterrupt):
        too_late.start()
        ctrl_c.start()
        lab.query("SELECT sum(hash(range)) FROM range(1000000000000)", seconds=60)
    assert too_late.is_alive(), "it ran until its time limit"
    too_late.cancel()
