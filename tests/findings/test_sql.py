"""`labbook sql`, `book.query` and `book.sql`."""

import csv
import io
import os
import pty
import subprocess
import sys

import markdown
import pytest

from labbook.cli import sql as sql_command

BY_MODEL = "SELECT model, rate(passed) AS rate FROM runs GROUP BY ALL ORDER BY model"


def test_the_table_reads_as_a_person_would_write_it(runs, cli):
    assert cli("sql", BY_MODEL).out.splitlines() == [
        "model  rate",
        "a      100.0% [72.2, 100.0]  10/10",
        "b      30.0% [10.8, 60.3]  3/10",
    ]


def test_json_is_an_array_of_rows(runs, cli):
    assert [(row["model"], row["rate"]["k"]) for row in cli("sql", BY_MODEL, "--json").json] == [
        ("a", 10),
        ("b", 3),
    ]
    assert cli("sql", "FROM runs WHERE false", "--json").json == []


def test_the_query_may_come_from_a_file_or_standard_input(rates, cli):
    expected = cli("sql", BY_MODEL).out
    assert cli("sql", "-f", "queries/rates.sql").out == expected
    assert cli("sql", "queries/rates.sql").out == expected
    assert cli("sql", stdin="\ufeff" + BY_MODEL + ";\r\n").out == expected
    assert cli("sql", "FROM findings.rates ORDER BY model").out == expected
    assert cli("sql", f"-- a comment\n{BY_MODEL}").out == expected
    assert "--cvs" in cli("sql", "--cvs", code=2).err
    assert "no query" in cli("sql", code=2).err


def test_as_of_gives_the_old_number(runs, cli):
    runs.new_entry("Wrong", overturns="2026-10-26")
    count = "SELECT count(*) AS n FROM runs"
    assert cli("sql", count, "--json").json == [{"n": 0}]
    assert cli("sql", count, "--as-of", "2026-10-26", "--json").json == [{"n": 20}]
    assert runs.sql(count, as_of="2026-10-26").fetchall() == [(20,)]


def test_in_csv_an_estimate_is_plain_columns(runs, cli):
    _, b = csv.DictReader(io.StringIO(cli("sql", BY_MODEL, "--csv").out))
    assert (b["rate"], b["rate_k"], b["rate_n"]) == ("0.3", "3", "10")
    assert float(b["rate_low"]) == runs.query(BY_MODEL).rows[1][1].low


def test_in_csv_no_cell_becomes_a_formula(book, cli):
    texts = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "  =1", "a\rb", 'say "x",\ny', "-5"]
    book.record([{"n": -n, "=text": text} for n, text in enumerate(texts)], "runs")
    header, *rows = csv.reader(io.StringIO(cli("sql", "FROM runs ORDER BY n DESC", "--csv").out, newline=""))
    assert header == ["n", "'=text"]
    assert rows == [[str(-n), "'" * (n < 6) + text] for n, text in enumerate(texts)]


def test_in_markdown_cells_stay_text(book, cli):
    texts = ["a|b", "<script>x</script>", "[x](javascript:1)", "*a* _b_ `c` a_b", "![i](x)", "a\nb", "x\\|y"]
    book.record([{"n": n, "text": text} for n, text in enumerate(texts)], "runs")
    page = markdown.markdown(cli("sql", "FROM runs", "--markdown").out, extensions=["tables"])
    assert page.count("<td") == 2 * len(texts)
    assert not any(tag in page for tag in ("<script", "<a ", "<em", "<code", "<img"))
    assert "<td>a|b</td>" in page


def test_a_cell_cannot_drive_the_terminal(book, cli):
    assert "\\x1b[2J\\n" in cli("sql", "SELECT chr(27) || '[2J' || chr(10) AS text").out


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_result_too_large_to_hold_is_printed_whole(runs, cli, monkeypatch, format):
    held = cli("sql", "FROM runs", "--format", format).out
    monkeypatch.setattr(sql_command, "ROWS_HELD", 5)
    assert cli("sql", "FROM runs", "--format", format).out == held


def test_a_result_that_is_cut_short_says_so(runs, cli):
    outcome = cli("sql", "FROM runs", "-n", 3, "--json")
    assert len(outcome.json) == 3
    assert "first 3 rows" in outcome.err


@pytest.mark.parametrize(
    "sql",
    [
        "COPY runs TO 'ledger/.gitignore'",
        "ATTACH 'ledger/x.db'",
        "WITH d AS (DELETE FROM runs RETURNING *) FROM d",
        "SELECT 1; DROP TABLE runs",
        "SELEC 1",
    ],
)
def test_a_query_cannot_change_the_ledger(runs, cli, ledger_files, sql):
    before = ledger_files(runs)
    cli("sql", sql, code=2)
    assert ledger_files(runs) == before


def test_the_shell_takes_several_lines_and_outlives_an_error(rates):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "labbook", "sql"]
    with subprocess.Popen(
        command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True
    ) as shell:
        os.write(
            keyboard, b"SELEC 1;\n.tables\n.format csv\nSELECT count(*) || ';' AS n\nFROM runs;\n.quit\n"
        )
        printed, _ = shell.communicate(timeout=120)
    assert b"Error" in os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    assert shell.returncode == 0
    assert "findings.rates\n" in printed
    assert "n\n20;\n" in printed
    assert "AS n FROM runs;" in rates.sql_history_file.read_text().replace("\\040", " ")
