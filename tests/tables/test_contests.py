import shlex
from pathlib import Path

import pytest

import labbook
from labbook.errors import ContestedError

BASE = [{"id": n, "passed": False} for n in (1, 2)]


def record(rows, table="runs", **options):
    return lambda book: book.record(rows, table, **options)


def regrade(passed):
    return lambda book: book.regrade([{"id": 1, "passed": passed}], "runs")


def overturn(book):
    book.new_entry("Wrong", overturns="2026-10-26")


def overturn_then_reinstate(book):
    overturn(book)
    book.new_entry("Right", reinstates="2026-10-26")


DISAGREEMENTS = {
    "rules": (lambda b: b.set_rules("runs", unit="id"), lambda b: b.set_rules("runs", invalid_when="id = 1")),
    "grades": (regrade(True), regrade(False)),
    "key": (record([{"id": 3, "passed": True}]), record([{"id": 3, "passed": False}])),
    "repeats": (record(BASE, "keyless"), record(BASE, "keyless")),
    "updates": (record(BASE[:1], update="2026-10-26"), record(BASE[1:], update="2026-10-26")),
    "types": (record([{"id": 3, "cost": 1}]), record([{"id": 4, "cost": "free"}])),
    "withdrawal": (overturn, overturn_then_reinstate),
    "replacement": (record([{"id": 3}], overturns="2026-10-26"), record([{"id": 4}], overturns="2026-10-26")),
}


@pytest.fixture
def merged(book, branch, merge):
    def diverge(ours, theirs):
        book.record(BASE, "runs", key="id", date="2026-10-26")
        other = branch()
        ours(book)
        theirs(other)
        merge(book, other)
        merge(other, book)
        return other

    return diverge


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("kind", DISAGREEMENTS)
def test_a_disagreement_shows_no_number_until_the_named_command_settles_it(book, merged, cli, kind, side):
    other = merged(*DISAGREEMENTS[kind])
    table = "keyless" if kind == "repeats" else "runs"
    [contest] = book.table(table).contests
    assert contest.kind == kind
    assert other.table(table) == book.table(table)
    query = f"SELECT count(*) FROM {table}"
    assert contest.commands[side] in cli("sql", query, code=1).err
    assert contest.commands[side] in cli("table", "show", table).out
    cli(*shlex.split(contest.commands[side])[1:])
    assert book.table(table).contests == ()
    cli("sql", query)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (regrade(True), regrade(True), (1, 2)),
        (record([{"id": 3, "passed": True}]), record([{"id": 4, "passed": True}]), (2, 4)),
        (regrade(True), lambda b: b.invalidate("runs", "id = 2"), (1, 1)),
        (lambda b: b.set_rules("runs", unit="id"), lambda b: b.set_rules("runs", unit="id"), (0, 2)),
        (regrade(True), record([{"id": 1, "passed": False, "ms": 5}], update="2026-10-26"), (1, 1)),
    ],
)
def test_branches_that_agree_merge_quietly(book, merged, rows, ours, theirs, expected):
    merged(ours, theirs)
    assert rows(book, "SELECT count(*) FILTER (passed), count(*) FROM runs") == [expected]


def test_an_update_of_a_file_that_the_other_branch_withdrew_is_contested(book, merged, cli, rows):
    merged(overturn, record([*BASE, {"id": 3, "passed": True}], update="2026-10-26"))
    [contest] = book.table("runs").contests
    cli(*shlex.split(contest.commands[0])[1:])
    assert rows(book, "SELECT count(*) FROM runs") == [(0,)]


def test_a_regrade_settles_two_grades(book, merged, rows):
    merged(regrade(True), regrade(False))
    with pytest.raises(ContestedError):
        book.invalidate("runs", "passed")
    regrade(True)(book)
    assert rows(book, "SELECT id FROM runs WHERE passed") == [(1,)]


def test_an_invalidation_settles_a_key(book, merged, rows):
    merged(*DISAGREEMENTS["key"])
    book.invalidate("runs", "id = 3 AND NOT passed")
    assert rows(book, "SELECT passed FROM runs WHERE id = 3") == [(True,)]


def test_settling_the_rules_is_let_through_even_if_the_key_then_is_contested(book, merged):
    def drop_key_and_repeat(book):
        book.set_rules("runs", key="")
        book.record([{"id": 1, "passed": True}], "runs")

    merged(lambda b: b.set_rules("runs", unit="id"), drop_key_and_repeat)
    with pytest.raises(ContestedError):
        book.set_rules("runs", outcome="passed")
    book.set_rules("runs", key="id", unit="")
    assert [contest.kind for contest in book.table("runs").contests] == ["key"]


def test_one_file_appended_on_two_clones_is_contested_after_a_git_merge(book, git, tmp_path):
    (file := tmp_path / "runs.csv").write_text("n\n1\n")
    book.record([{"n": 1}], "runs")
    git(book.root, "add", ".")
    git(book.root, "commit", "-m", "Start")
    git(tmp_path, "clone", book.root, "clone")
    for clone in (book, labbook.open(tmp_path / "clone")):
        clone.record(file, "runs", append=True)
        git(clone.root, "add", ".")
        git(clone.root, "commit", "-m", "Record")
    git(book.root, "pull", "--no-rebase", "--no-edit", tmp_path / "clone")
    assert [contest.kind for contest in book.table("runs").contests] == ["repeats"]


def test_one_task_under_two_scorers_never_pools_across_batches_or_branches(
    book, branch, merge, refused, tmp_path
):
    log = Path(__file__).parents[1] / "readers" / "logs" / "inspect" / "errors.json"
    (judged := tmp_path / "judged.json").write_text(log.read_text().replace('"match"', '"judge"'))
    other = branch()
    book.record(log, "evals")
    assert "--score match" in refused(book.record, judged, "evals", set={"model": "second"})
    book.record(judged, "evals", set={"task": "judged"})
    other.record(judged, "evals", set={"model": "second"})
    merge(book, other)
    assert [contest.kind for contest in book.table("evals").contests] == ["scorers"]
