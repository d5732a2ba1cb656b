import datetime
import gzip
import hashlib
import random
import subprocess
import sys
import zipfile

import duckdb
import msgspec
import pytest

import labbook
from labbook.audit.results import Audit as AuditDetails
from labbook.audit.results import RowLabel
from labbook.findings import Move
from labbook.findings.definition import Definition
from labbook.findings.releases import Released
from labbook.ledger.cache import Cache
from labbook.ledger.effects import Audit
from labbook.receipts import ReceiptDetails
from labbook.redaction.secret import Secret
from labbook.tables.stored import Regrading

SECRET = "sk-Live_9fQ2xZ81"
OTHER = "pw-Hunter2-77"
BY_MODEL = "SELECT model, rate(passed) AS rate FROM runs GROUP BY ALL"


def holding(book, *texts):
    """Every file of the notebook, its site and its cache that holds a text, in its name, bytes or cells."""
    wanted = [form for text in texts for form in (text.lower(), text.lower().replace("_", "-"))]
    found = []
    for path in (*book.root.rglob("*"), *Cache(book.root).folder.rglob("*")):
        if ".git" in path.parts:
            continue
        content = path.read_bytes() if path.is_file() else b""
        if content.startswith(b"PAR1"):
            content += repr(duckdb.connect().execute("FROM read_parquet(?)", [str(path)]).fetchall()).encode()
        elif content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if any(text.encode() in (path.name.encode() + content).lower() for text in wanted):
            found.append(path)
    return found


def rows(book, columns="_row, *", table="runs"):
    found = labbook.open(book.root).sql(f"SELECT {columns} FROM {table} ORDER BY task")
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


@pytest.fixture
def leaky(book):
    trials = [
        {
            "task": n,
            "model": SECRET if n < 2 else "m",
            "passed": n != 3,
            "log": f"used {SECRET} and {OTHER}." if n == 2 else "fine",
            "meta": {"keys": [SECRET if n == 3 else "k"], "n": n},
        }
        for n in range(4)
    ]
    book.record(trials, "runs", key="task", outcome="passed", title="Sweep")
    book.record_finding("rate", sql=BY_MODEL, title="Pass rate")
    return book


def test_a_text_goes_from_every_file_cache_and_page(leaky, cli, tmp_path, commit):
    book = leaky
    (tmp_path / f"{SECRET}.txt").write_text(f"before {SECRET} after")
    (tmp_path / "dump.gz").write_bytes(gzip.compress(SECRET.encode()))
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner", SECRET * 9)
    (tmp_path / "plot.png").write_bytes(b"\x89PNG\0")
    attach = [tmp_path / name for name in (f"{SECRET}.txt", "dump.gz", "all.zip", "plot.png")]
    quoted = '{{ finding("rate", model="%s").rate }}' % SECRET  # noqa: UP031
    note = book.new_entry(f"Key {SECRET} works", body=f"It gave {quoted}.", attach=attach)
    book.amend(note.id, title="The key works")
    book.new_entry("Follow-up", body=f"See {note.name}.", relies_on=note.id)
    book.regrade([{"task": 0, "passed": False, "log": SECRET}], "runs")
    book.invalidate("runs", f"task = 1 AND model = '{SECRET}'")
    book.record_finding(
        "own", sql=f"SELECT count(*) AS n FROM runs WHERE model = '{SECRET}'", title=f"{SECRET} trials"
    )
    book.release("v1")
    cli("run", "-m", "Echo", "--", sys.executable, "-c", f"print('{SECRET[:5]}' + '{SECRET[5:]}')")
    copy = next((book.root / "entries").glob("*follow-up*"))
    copy.write_text(f"{copy.read_text()}\nUnsigned, with {SECRET}.\n")
    (book.root / "ledger/objects" / ("0" * 64)).write_text(SECRET)
    cli("build")
    commit(book)
    before = rows(book, "_row, task, passed")
    assert len(holding(book, SECRET)) > 15

    report = cli("redact", "--text-file", "-", "-m", "Leaked token", "--json", stdin=f"{SECRET}\r\n").json[
        "report"
    ]

    assert holding(book, SECRET) == []
    assert report["commits"] and len(report["not_searched"]) == 1 and len(report["removed"]) == 2
    assert book.verify(recompute=True).ok
    assert rows(book, "_row, task, passed") == before
    assert rows(book, "log, meta")[1:] == [
        {"log": f"used [redacted] and {OTHER}.", "meta": {"keys": ["k"], "n": 2}},
        {"log": "fine", "meta": {"keys": ["[redacted]"], "n": 3}},
    ]
    assert "Unsigned, with [redacted]." in copy.read_text()
    shown = book.entry(note.id)
    assert not shown.edited and "100.0%" in shown.body
    assert (book.root / shown.attachments[0].path).read_text() == "before [redacted] after"
    assert book.finding("own").result.rows == ((1,),)
    assert "findings/own" not in cli("status", code=None).out
    cli("build")
    assert holding(book, SECRET) == []
    assert any("Leaked token" in page.read_text() for page in (book.root / "site").rglob("*.html"))


def test_a_text_with_quotes_and_accents_goes_from_nested_cells_and_sql(book):
    text = 'd\'Été "x"/\\y'
    book.record(
        [{"task": 1, "plain": text, "nested": [text]}, {"task": 2, "plain": "", "nested": []}], "runs"
    )
    book.invalidate("runs", "plain = '{}'".format(text.replace("'", "''")))
    book.redact_text(text)
    assert holding(book, "Été") == []
    assert rows(book, "plain, nested", "invalid.runs") == [{"plain": "[redacted]", "nested": ["[redacted]"]}]


def test_two_redacted_groups_stay_two_groups(leaky):
    leaky.record([{"task": 9, "model": OTHER, "passed": True}], "runs")
    leaky.redact_text(SECRET)
    leaky.redact_text(OTHER)
    assert sorted(rate.n for _, rate in leaky.query(BY_MODEL).rows) == [1, 2, 2]


def test_a_number_is_blanked_only_where_it_is_the_whole_text(book):
    book.record([{"task": 1, "phone": 5551234, "score": 0.5551234}], "runs")
    book.redact_text("5551234")
    assert rows(book, "phone, score") == [{"phone": None, "score": 0.5551234}]


def test_the_formats_own_words_survive(leaky, cli):
    leaky.invalidate("runs", "task = 3", title="A current title")
    leaky.redact_text("current\ntitle")
    assert leaky.verify(recompute=True).ok
    assert "A [redacted] [redacted 1a2]" in cli("entry", "show", "last").out


def read_everything(book, cli):
    for entry in book.entries():
        cli("entry", "show", entry.id)
    for line in (
        "verify --recompute",
        "findings",
        "release v1 --show",
        "audit --show 2020-01-01",
        "status",
        "build",
    ):
        cli(*line.split())


@pytest.fixture
def varied(book):
    """Most kinds of signed object, with a plain word as a grade and deep inside a constant."""
    trials = [{"task": n, "model": "m", "passed": n > 0, "grade": "zelda" if n else "link"} for n in range(4)]
    book.record_finding("alder_rate", sql=BY_MODEL, title="Pass rate")
    book.record(trials, "runs", key="task", outcome="passed", set={"setup": {"zelda": 1, "kind": "zelda"}})
    book.audit(
        "runs",
        grade="grade",
        truth=[{"task": n, "grade": "zelda"} for n in range(3)],
        date="2020-01-01",
        out=book.root.parent / "review.csv",
    )
    book.regrade([{"task": 0, "passed": True}], "runs")
    book.record_finding("nested", sql="SELECT DISTINCT setup FROM runs", title="Setups")
    book.release("v1")
    return book


def test_a_text_that_is_one_of_the_formats_words_or_part_of_an_id_leaves_it_readable(varied, cli):
    version = varied.finding("alder_rate").entry
    words = ["before", "data", "file", "alder", version[20:26]]
    varied.new_entry("Words", body=" ".join(words))
    varied.redact_text("\n".join(words))
    read_everything(varied, cli)
    assert [event.kind for event in varied.finding_history("alder_rate")] == ["version", "correction"]
    varied.redact_text("rate")
    read_everything(varied, cli)


def test_every_field_that_takes_fixed_words_is_spared():
    stored = (Move, Released, Definition, Regrading, AuditDetails, RowLabel, ReceiptDetails)
    for name, schema in msgspec.json.schema_components(stored)[1].items():
        for field, allowed in schema["properties"].items():
            for word in (
                word for choice in allowed.get("anyOf", [allowed]) for word in choice.get("enum", ())
            ):
                assert Secret([word or "None"], "gone").scrub_json({field: word}) == {field: word}, name


def test_a_plain_word_goes_from_an_audits_counts_and_from_nested_constants(varied, cli):
    varied.redact_text("zelda")
    assert holding(varied, "zelda") == []
    read_everything(varied, cli)


def test_a_title_that_labbook_cut_short_keeps_no_half_of_the_text(book, cli):
    cli("run", "--", "true", "x" * 60, OTHER * 2)
    cli("run", "-m", f"{'x' * 55} {OTHER * 2}", "--", "true")
    book.redact_text(OTHER * 2)
    assert holding(book, OTHER) == []


def test_a_runs_title_goes_from_its_launch_too(book, cli):
    cli("run", "-m", f"About {OTHER}", "--", "true")
    cli("redact", "last", "--only", "title")
    assert holding(book, OTHER) == []


def test_a_text_is_found_in_any_of_many_small_batches(book):
    for task in range(7):
        cells = {"file_index": SECRET if task in (2, 4) else "fine"} if task < 6 else {"other": [SECRET]}
        book.record([{"task": task, **cells}], "runs")
    assert len(book.redact_text(SECRET).report.replaced) == 3
    assert holding(book, SECRET) == []


@pytest.mark.parametrize(
    "body", ["", "Long enough for git to see a rename.\n" * 20], ids=["conflict", "rename"]
)
def test_redacting_again_mends_a_merge_with_an_amendment_of_the_redacted_title(
    body, book, clone, commit, git
):
    note = book.new_entry(f"About {OTHER}, " + "at length, " * 20, body=body)
    other = clone(book)
    book.redact_entry(note.id, only="title")
    other.amend(note.id, body=f"{body}More")
    for side in (book, other):
        commit(side)
    merge = ["git", "pull", "--no-rebase", "--no-commit", other.root, "HEAD"]
    assert subprocess.run(merge, capture_output=True).returncode == (0 if body else 1)
    assert holding(book, OTHER)
    book.redact_entry(note.id, only="title")
    commit(book)
    assert holding(book, OTHER) == [] and git(book.root, "status", "--short") == ""
    shown = book.entry(note.id)
    assert (shown.entry.title, shown.body, shown.edited) == ("[redacted]", f"{body}More", False)


def test_an_entry_loses_every_wording_and_the_user_hears_of_other_copies(book, cli, tmp_path):
    (tmp_path / "notes.txt").write_text("Attached words")
    note = book.new_entry(f"About {OTHER}", body=f"The key is {SECRET}", attach=tmp_path / "notes.txt")
    book.amend(note.id, body="Reworded prose")
    copied = book.new_entry("Copy", body=f"The key is {SECRET}")
    (book.root / "mine.txt").write_text(f"The key is {SECRET}")
    told = cli("redact", note.name, "-m", "Private").out
    assert copied.name in told and "mine.txt" in told
    assert holding(book, OTHER, "Reworded prose", "Attached words", "notes.txt") == []
    assert book.verify().provenance.redactions[0].entries[0] == note.id
    assert not book.entry(note.id).edited


def test_one_piece_of_an_entry_can_go_alone(book, cli, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(f"Content of {name}")
    note = book.new_entry("Title", body=SECRET, attach=[tmp_path / "a.txt", tmp_path / "b.txt"])
    assert "It has: a.txt, b.txt" in cli("redact", "last", "--attachment", "c.txt", code=2).err
    cli("redact", "last", "--attachment", "a.txt")
    assert [bool(each.path) for each in book.entry(note.id).attachments] == [False, True]
    cli("redact", "last", "--only", "prose")
    assert (book.entry(note.id).entry.name, holding(book, SECRET, "Content of a")) == (note.name, [])
    assert "was redacted" in cli("entry", "new", "-m", "Again", "--attach", tmp_path / "a.txt", code=2).err


def test_logs_can_go_alone(book, cli):
    cli("run", "-m", "Echo", "--", sys.executable, "-c", "print('Private ' + 'output')")
    assert holding(book, "Private output")
    cli("redact", "last", "--only", "logs")
    assert holding(book, "Private output") == [] and book.verify().ok
    cli("build")


def test_cells_go_from_every_version_and_rows_keep_their_corrections(book, tmp_path, cli):
    def write(extra):
        lines = [f"{n},who{n}@example.invalid,{extra if n == 1 else 0},true" for n in range(3)]
        (tmp_path / "r.csv").write_text("\n".join(["task,email,cost,passed", *lines]))
        return tmp_path / "r.csv"

    first = book.record(write(1), "runs", key="task", outcome="passed")
    book.record(write(2), "runs", update=first.id)
    book.record_finding(
        "by", sql="SELECT email, rate(passed) AS rate FROM runs GROUP BY ALL", title="By person"
    )
    book.regrade([{"task": 1, "passed": False, "email": "who1@other.invalid"}], "runs")
    before = rows(book, "_row, cost, passed")
    cli("redact", "--table", "runs", "--column", "EMAIL", "--where", "email = 'who1@example.invalid'")
    assert holding(book, "who1@") == []
    assert rows(book, "_row, cost, passed") == before
    assert [row["email"] for row in rows(book, "email")] == [
        "who0@example.invalid",
        "[redacted]",
        "who2@example.invalid",
    ]
    assert book.verify(recompute=True).ok


def test_groups_that_are_redacted_at_once_are_not_pooled(book):
    teams = {"north-lab": 1, "south-lab": 2, "east-lab": 4, "west-lab": 8}
    book.record([{"team": team, "x": x} for team, x in teams.items()], "runs")
    book.record_finding("sums", sql="SELECT team, sum(x) AS x FROM runs GROUP BY ALL", title="Sums")
    book.release("v1")
    book.redact_text("north-lab\nsouth-lab")
    book.redact_text("east-lab\nwest-lab")
    sums = dict(book.finding("sums").result.rows)
    assert sorted(sums.values()) == [1, 2, 4, 8]
    assert not any("lab" in team for team in sums)
    assert dict(book.released("v1").findings[0].result.rows) == sums
    assert book.verify(recompute=True).ok


def test_redacted_keys_stay_distinct(book):
    book.record([{"task": f"person-{n}", "passed": True} for n in range(3)], "runs", key="task")
    book.redact_cells("runs", "task", "true")
    assert len({row["task"] for row in rows(book)}) == 3 and holding(book, "person-") == []


def test_blanking_an_outcome_signs_the_before_and_after(study, cli, passes):
    assert "100" in cli("redact", "--table", "runs", "--column", "passed", "--where", "NOT passed").out
    assert passes(study) == (3, 3)
    (move,) = study.entry(study.verify().provenance.redactions[0].record).moves
    assert move.finding == "rate"


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["--text"], "abc", "at least 4"),
        pytest.param(["--text"], "again\n" * 400_000 + SECRET, "at most", id="endless"),
        (["--text"], "never written", "Nothing in the notebook"),
        (["--text", "-m", f"Leaked {SECRET}"], SECRET, "reason is published"),
        (["--text", SECRET], "", "shell's history"),
        (["--table", "runs", "--column", "nope", "--where", "true"], "", "no column nope"),
        (["--table", "runs", "--column", "log", "--where", "false"], "", "No row"),
        (["--table", "runs", "--column", "task", "--where", "true"], "", "key"),
        (["--table", "runs"], "", "--column and --where"),
        (["--settle"], "", "nothing to settle"),
        ([], "", "Name one thing"),
    ],
)
def test_a_refusal_changes_nothing(arguments, stdin, message, leaky, cli, ledger_files):
    before = ledger_files(leaky)
    assert message in cli("redact", *arguments, stdin=stdin, code=2).err
    assert ledger_files(leaky) == before


def test_a_dry_run_changes_nothing(leaky, cli):
    leaky.new_entry(SECRET)
    before = {path: path.read_bytes() for path in leaky.root.rglob("*") if path.is_file()}
    assert "Would rewrite" in cli("redact", "--text", "--dry-run", stdin=SECRET).out
    assert {path: path.read_bytes() for path in leaky.root.rglob("*") if path.is_file()} == before


def test_a_tombstone_beats_a_copy_that_comes_back(leaky, clone, pull, git, cli):
    other = clone(leaky)
    assert holding(other, SECRET) and other.findings()
    leaky.redact_text(SECRET)
    other.new_entry("Meanwhile")
    pull(other, leaky)
    git(other.root, "checkout", "HEAD^1", "--", "ledger/objects")
    assert holding(other, SECRET)
    assert SECRET not in str(rows(other))
    assert holding(other, SECRET) == [] and other.verify().ok


def test_two_clones_that_redact_the_same_text_agree(leaky, clone, pull):
    other = clone(leaky)
    leaky.redact_text(SECRET)
    other.redact_text(SECRET)
    pull(leaky, other)
    assert leaky.verify().ok and holding(leaky, SECRET) == []


def test_rival_redactions_bring_back_neither_text(leaky, clone, pull, cli, tmp_path):
    (tmp_path / "log.txt").write_text(f"{SECRET}\nkept\n{OTHER}\n")
    note = leaky.new_entry(
        f"Keys {SECRET} {OTHER}", body=f"One {SECRET}.\n\nTwo {OTHER}.", attach=tmp_path / "log.txt"
    )
    other = clone(leaky)
    leaky.redact_text(SECRET)
    other.redact_text(OTHER)
    pull(leaky, other)
    assert "redact --settle" in cli("sql", "FROM runs", code=1).err
    assert {problem.kind for problem in leaky.verify().problems} == {"rival-redactions"}
    cli("redact", "--settle")
    assert leaky.verify().ok and holding(leaky, SECRET, OTHER) == []
    assert [row["log"] for row in rows(leaky, "log")] == ["fine", "fine", "used [redacted].", "fine"]
    shown = leaky.entry(note.id)
    assert shown.body == "One [redacted].\n\nTwo [redacted]." and not shown.edited
    assert (leaky.root / shown.attachments[0].path).read_text() == "[redacted]\nkept\n[redacted]\n"


def test_removing_a_whole_object_beats_another_branchs_replacement(book, clone, pull, tmp_path):
    (tmp_path / "log.txt").write_text(f"{SECRET} {OTHER}")
    book.new_entry("Log", attach=tmp_path / "log.txt")
    other = clone(book)
    book.redact_entry("last", attachments=["log.txt"])
    other.redact_text(SECRET)
    pull(book, other)
    assert book.verify().ok and holding(book, SECRET, OTHER) == []


@pytest.mark.parametrize(
    "step", ["labbook.ledger.folder.Ledger._take_in", "labbook.notebook.redacted_files.scrub_copies"]
)
def test_the_same_command_finishes_a_redaction_that_was_cut_short(step, leaky, cli, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    leaky.new_entry(f"Key {SECRET}")
    cli("build")
    with monkeypatch.context() as patch:
        patch.setattr(step, crash)
        cli("redact", "--text", stdin=SECRET, code=130)
    assert holding(leaky, SECRET) and leaky.verify().ok
    assert "nothing was signed" in cli("redact", "--text", stdin=SECRET).out
    assert holding(leaky, SECRET) == []


def test_no_link_is_followed_out_of_the_notebook(leaky, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file.md").write_text(SECRET)
    (leaky.root / "entries/link.md").symlink_to(tmp_path / "outside/file.md")
    (leaky.root / "entries/folder").symlink_to(tmp_path / "outside")
    leaky.redact_text(SECRET)
    assert (tmp_path / "outside/file.md").read_text() == SECRET


def test_a_text_goes_from_the_name_of_a_column(book):
    book.record([{"task": 1, "note_by_zelda": "a", "meta": {"zelda": 7}}], "runs", key="task")
    book.regrade([{"task": 1, "note_by_zelda": "b"}], "runs")
    book.redact_text("zelda")
    assert rows(book, "*") == [{"task": 1, "note_by_[redacted]": "b", "meta": {"[redacted]": 7}}]
    assert holding(book, "zelda") == []


def test_cells_are_found_in_every_part_of_a_large_batch(book, monkeypatch):
    monkeypatch.setattr("labbook.readers.limits.PART_BYTES", 100_000)
    big = random.Random(3)
    trials = [{"task": n, "log": big.randbytes(3_000).hex()} for n in range(60)]
    signed = book.record(trials, "runs", key="task")
    assert len(book._ledger.chain.records[signed.id].effects[-1].parts) > 1
    before = rows(book, "_row, task")
    book.redact_cells("runs", "log", "task IN (0, 59)")
    assert rows(book, "_row, task") == before
    assert book.sql("SELECT task FROM runs WHERE log = '[redacted]' ORDER BY task").fetchall() == [
        (0,),
        (59,),
    ]


def test_an_audits_reasons_are_pointed_out_and_go_with_its_logs(book, forge):
    book.record([{"task": 2, "log": "A private log"}], "runs")
    labels = b'[{"reason": "It retells the log"}]'
    name = hashlib.sha256(labels).hexdigest()
    audit = forge(book, objects=[labels], effects=(Audit(table="runs", parts=(name,)),))
    (place,) = book.redact_cells("runs", "log", "task = 2").report.not_searched
    assert place.object == name
    book.redact_entry(audit.stem, only=["logs"])
    assert holding(book, "retells") == []


@pytest.mark.parametrize(
    ("value", "other", "by_text"),
    [
        (5551234567, 5559876543, True),
        (5551234567, 5559876543, False),
        (datetime.date(1990, 2, 3), datetime.date(1991, 4, 5), False),
    ],
)
def test_a_number_or_a_date_goes_from_moves_and_releases(value, other, by_text, book, cli):
    trials = [{"task": n, "who": value if n < 2 else other, "passed": n != 1} for n in range(3)]
    book.record(trials, "runs", key="task", outcome="passed")
    book.record_finding("rate", sql="SELECT who, rate(passed) AS rate FROM runs GROUP BY ALL", title="Rate")
    book.record_finding("listing", sql="SELECT task, who FROM runs ORDER BY task", title="Listing")
    book.invalidate("runs", "task = 1")
    book.release("v1")
    if by_text:
        book.record([{"n": 1}], "calls", set={"who": value})
        book.redact_text(str(value))
    else:
        book.redact_cells("runs", "who", "task < 2")
    for line in ("verify --recompute", "entry show last", "finding history rate", "build"):
        cli(*line.split())
    assert holding(book, str(value)) == []
    assert "[redacted]" in cli("release", "v1", "--show").out


def test_a_lost_object_does_not_let_a_needed_one_be_given_up(leaky, cli, stored, tmp_path):
    (tmp_path / "notes.txt").write_text("Notes")
    noted = leaky.new_entry("Notes", attach=tmp_path / "notes.txt")
    records = stored(leaky)
    (leaky.root / "ledger/objects" / records[noted.id].attachments[0]).unlink()
    (version,) = records[leaky.entries(kind="finding")[0].id].effects
    assert "need that object" in cli("redact", "--object", version.details, code=2).err
