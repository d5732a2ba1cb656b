"""Defining a finding, and its versions."""

import pytest

from labbook import RefusedError

OVERALL = "SELECT rate(passed) AS rate FROM runs"


def write(book, name, front, sql=OVERALL, prose=""):
    for folder in ("findings", "queries"):
        (book.root / folder).mkdir(exist_ok=True)
    (book.root / "findings" / f"{name}.md").write_text(f"---\n{front}\n---\n{prose}")
    (book.root / "queries" / f"{name}.sql").write_text(sql)


def test_a_new_finding_can_be_recorded_as_it_is_written(runs, cli):
    assert cli("finding", "new", "first", "--json").json["files"] == [
        "findings/first.md",
        "queries/first.sql",
    ]
    assert "finding record first" in cli("finding", "show", "first", code=2).err
    signed = cli("finding", "record", "first", "--json").json
    shown = cli("finding", "show", "first", "--json").json
    assert (shown["name"], shown["version"], shown["status"], shown["verdict"]) == (
        "first",
        1,
        "current",
        None,
    )
    assert shown["entry"] == signed["id"]
    assert [(row["model"], row["rate"]["k"]) for row in shown["rows"]] == [("a", 10), ("b", 3)]
    assert "already" in cli("finding", "new", "first", code=2).err


def test_layout_and_comments_alone_make_no_version(rates, cli, ledger_files):
    before, query = ledger_files(rates), rates.root / "queries" / "rates.sql"
    query.write_text("-- by model\n" + query.read_text().replace("FROM", "\n  from ").strip() + ";\n")
    assert "unchanged" in cli("finding", "record", "rates").out
    assert ledger_files(rates) == before
    assert rates.finding_copies().unsigned == []
    assert "-- by model" in query.read_text()


@pytest.mark.parametrize("part", [{"title": "Other"}, {"prose": "More."}, {"claim": "exceeds(rate, 0.05)"}])
def test_other_words_or_another_claim_make_a_version(rates, part):
    rates.record_finding("rates", **part)
    assert rates.finding("rates").version == 2
    assert rates.finding_history("rates")[-1].changed == tuple(part)
    assert not rates.record_finding("rates", **part).report.changed


def test_history_shows_what_changed_in_the_sql(rates, cli):
    rates.record_finding(
        "rates", sql="SELECT model, rate(passed) AS rate\nFROM runs\nWHERE trial < 5\nGROUP BY 1"
    )
    printed = cli("finding", "history", "rates").out
    assert "+WHERE trial < 5" in printed
    assert "3/10" in printed
    assert "3/5" in printed


def test_an_edit_changes_nothing_until_it_is_signed(rates, cli):
    (rates.root / "queries" / "rates.sql").write_text(OVERALL)
    assert len(rates.finding("rates").rows) == 2
    assert "unsigned edits" in cli("finding", "show", "rates").out
    cli("finding", "record", "findings/rates.md")
    assert len(rates.finding("rates").rows) == 1


@pytest.mark.parametrize(
    ("path", "edit", "part"),
    [
        ("queries/rates.sql", lambda text: text + "LIMIT 1", {"sql": OVERALL}),
        ("queries/rates.sql", lambda text: text + "-- why", {"sql": OVERALL}),
        ("findings/rates.md", lambda text: text + "Unsigned prose.", {"title": "Other"}),
        ("findings/rates.md", lambda text: text.replace("title:", "# why\ntitle:"), {"title": "Other"}),
    ],
)
def test_parts_given_in_a_call_never_overwrite_an_edit(rates, ledger_files, path, edit, part):
    file, before = rates.root / path, ledger_files(rates)
    file.write_text(edited := edit(file.read_text()))
    with pytest.raises(RefusedError, match=path):
        rates.record_finding("rates", **part)
    assert (file.read_text(), ledger_files(rates)) == (edited, before)


def test_parts_given_in_a_call_replace_an_untouched_start(runs):
    runs.new_finding("overall")
    runs.record_finding("overall", title="Overall", sql=OVERALL)
    assert (runs.root / "queries" / "overall.sql").read_text() == OVERALL + "\n"


def test_a_dry_run_writes_nothing(runs, cli, ledger_files):
    before = ledger_files(runs)
    assert "13/20" in cli("finding", "record", "overall", "--sql", OVERALL, "--dry-run").out
    assert ledger_files(runs) == before
    assert not (runs.root / "queries" / "overall.sql").exists()


@pytest.mark.parametrize(
    "title", ["No", "1.10", "null", "a: b #c", "{{ x }}", "'quoted' \"twice\"", "--- é \u2028 x", "&a *b !c"]
)
def test_a_definition_survives_its_working_copy(runs, title):
    parts = {
        "title": title,
        "prose": "---\n\n# Heading\r\ntext",
        "limits": ["one\n---\ntwo", "~"],
        "rank": True,
    }
    runs.record_finding(
        "odd", sql="SELECT model, rate(passed) AS r FROM runs GROUP BY 1", chart="none", **parts
    )
    assert runs.finding("odd").title == title
    assert not runs.record_finding("odd").report.changed


def test_files_as_windows_saves_them_say_the_same(rates):
    for file in (rates.root / "findings" / "rates.md", rates.root / "queries" / "rates.sql"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert not rates.record_finding("rates").report.changed


def test_findings_can_share_a_query(rates):
    write(
        rates, "shared", "title: Shared\nquery: queries/rates.sql\nclaim: exceeds(rate, 0.05)\npost_hoc: yes"
    )
    assert rates.record_finding("shared").report.finding.rows == rates.finding("rates").rows


@pytest.mark.parametrize(
    ("front", "message"),
    [
        ("titel: A", "Did you mean `title`"),
        ("claim: true", "no title"),
        ("title: A\ntitle: B", "twice"),
        ("title: A\npost_hoc: maybe", "true or false"),
        ("title: A\nchart: pie", "interval, line or none"),
        ("title: A\nchart: {x: nothing}", "its columns are rate"),
        ("title: A\nrank: {colum: rate}", "Did you mean `column`"),
        ("title: A\nallow_joins: true", "by name"),
        ("title: A\nquery: ../../secret", "a file in queries/"),
        ("title: Rates: by model", "line 2"),
        ("title: Run #4", "line 2"),
        ('title: {{ finding("x").rate }}', "single quotes"),
        ("title: [a, b]", "must be text"),
        ("title: A\nlimits: &a [*a]", "line 3"),
        ("title: A\nclaim: nothing > 1", "nothing"),
        ("title: A\nclaim: rate > 0.5", "exceeds"),
        ("<<<<<<< ours\ntitle: A\n=======\ntitle: B\n>>>>>>> theirs", "merge conflict"),
    ],
)
def test_bad_front_matter_is_refused_with_its_cause(runs, cli, ledger_files, front, message):
    write(runs, "bad", front)
    before = ledger_files(runs)
    assert message in cli("finding", "record", "bad", code=2).err
    assert ledger_files(runs) == before


@pytest.mark.parametrize("table", ["runs", "later"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELEC 1 FROM {}",
        "SELECT random() FROM {}",
        "SELECT now() FROM {}",
        "SELECT * FROM {} USING SAMPLE 3",
        "DELETE FROM {}",
        "WITH d AS (DELETE FROM {} RETURNING *) FROM d",
        "COPY {} TO 'out.csv'",
        "FROM {}, read_csv('local.csv')",
        "FROM {}, 'local.csv'",
        "FROM {}, findings.nothing",
        "FROM {}, findings.bad",
        "FROM {}, ledger.entries",
        "FROM {}; SELECT 2",
    ],
)
def test_bad_sql_is_refused_whether_or_not_its_table_exists(runs, cli, ledger_files, sql, table):
    (runs.root / "local.csv").write_text("a\n1\n")
    before = ledger_files(runs)
    assert "bad was not recorded" in cli("finding", "record", "bad", "--sql", sql.format(table), code=2).err
    assert ledger_files(runs) == before
    assert not (runs.root / "out.csv").exists()


@pytest.mark.parametrize("name", ["Pass-Rate", "../up", "1st", ""])
def test_a_name_must_be_an_identifier(book, cli, name):
    assert "cannot name a finding" in cli("finding", "new", name, code=2).err


def test_the_survey_tells_each_kind_of_copy(rates):
    for name in ("edited", "gone", "merged", "garbled"):
        rates.record_finding(name, sql=OVERALL)
    assert rates.finding_copies().unsigned == []
    write(rates, "edited", "title: Edited", sql=OVERALL + " WHERE trial > 1")
    write(rates, "fresh", "title: Fresh")
    write(rates, "merged", "title: Merged", sql="<<<<<<< ours\nSELECT 1\n=======\nSELECT 2\n>>>>>>> theirs\n")
    write(rates, "garbled", "titel: x")
    (rates.root / "queries" / "gone.sql").rename(rates.root / "queries" / "stray.sql")
    survey = rates.finding_copies()
    assert (survey.unsigned, survey.missing, survey.conflicted) == (["edited", "fresh"], ["gone"], ["merged"])
    assert (list(survey.unreadable), survey.orphans) == (["garbled"], ["queries/stray.sql"])


def test_missing_copies_are_restored_and_edits_are_kept(rates):
    query, page = rates.root / "queries" / "rates.sql", rates.root / "findings" / "rates.md"
    signed = query.read_text()
    query.unlink()
    page.write_text(edited := page.read_text() + "Unsigned.")
    assert rates.restore_findings() == ["queries/rates.sql"]
    assert (query.read_text(), page.read_text()) == (signed, edited)


def test_drafts_are_evaluated_without_being_signed(rates):
    (rates.root / "queries" / "rates.sql").write_text(OVERALL)
    write(rates, "faulty", "title: Faulty", sql="SELECT nothing FROM runs")
    faulty, draft = rates.findings(drafts=True)
    assert (draft.entry, draft.version, len(draft.rows), faulty.status) == (None, 2, 1, "broken")
    assert [len(finding.rows) for finding in rates.findings()] == [2]
