"""Before and after: signed with each correction, and between any two entries."""

import pytest

ONLY_A = "SELECT rate(passed) AS rate FROM runs WHERE model = 'a'"


def fail(book, model, trials, **options):
    rows = [{"model": model, "trial": trial, "passed": False} for trial in trials]
    return book.regrade(rows, "runs", **options)


def test_a_correction_signs_the_rows_that_it_moved_and_no_others(rates):
    rates.record_finding("only_a", sql=ONLY_A)
    signed = fail(rates, "b", [0])
    [move] = signed.moves
    [row] = move.rows
    [change] = row.changes
    assert (move.finding, row.key, move.rows_unmoved) == ("rates", {"model": "b"}, 1)
    assert (change.column, change.before.k, change.after.k) == ("rate", 3, 2)
    assert rates.entry(signed.name).moves == signed.moves


def test_a_verdict_stands_or_flips_loudly(runs, cli):
    runs.record_finding("only_a", sql=ONLY_A, claim="exceeds(rate, 0.5)")
    assert "conclusion stands (supported)" in cli("entry", "show", fail(runs, "a", [0]).name).out
    flip = fail(runs, "a", range(1, 10))
    assert flip.moves[0].flipped
    assert "VERDICT FLIPPED: supported -> contradicted" in cli("entry", "show", flip.name).out


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FILTER (passed) AS wins, model FROM runs GROUP BY model ORDER BY wins",
        "FROM (SELECT count(*) FILTER (passed) AS wins, model FROM runs GROUP BY model) ORDER BY wins",
    ],
)
def test_rows_are_matched_on_their_group_when_their_order_changes(runs, sql):
    runs.record_finding("wins", sql=sql)
    [row] = fail(runs, "a", range(9)).moves[0].rows
    assert (row.key, row.kind, row.changes[0].before, row.changes[0].after) == (
        {"model": "a"},
        "changed",
        10,
        1,
    )


def test_rounding_error_is_no_move(book):
    book.record([{"id": 1, "x": 0.1}, {"id": 2, "x": 0.2}], "runs", key=["id"])
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs")
    assert book.regrade([{"id": 1, "x": 0.3}, {"id": 2, "x": 0.0}], "runs").moves == ()


def test_a_move_too_small_to_round_is_still_shown(book, cli):
    book.record([{"id": 1, "x": 0.5}], "runs", key=["id"])
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs")
    assert "0.5000001" in cli("entry", "show", book.regrade([{"id": 1, "x": 0.5000001}], "runs").name).out


def test_a_large_move_is_bounded_and_counted(book, cli):
    batch = book.record([{"id": n, "text": f"{n} " + "long " * 200} for n in range(2000)], "runs")
    book.record_finding("listing", sql="SELECT id, text FROM runs ORDER BY id")
    signed = book.new_entry("Wrong file", overturns=batch.name)
    [move] = signed.moves
    assert (len(move.rows), move.rows_moved) == (100, 2000)
    assert len(move.rows[0].changes[0].before) == 200
    assert "1,980 more rows moved" in cli("entry", "show", signed.name).out


def test_diff_names_the_entries_that_moved_each_finding(rates, cli, trials):
    start = rates.record_finding("only_a", sql=ONLY_A, claim="exceeds(rate, 0.5)")
    more = rates.record(trials(c=5), "runs")
    of_b = fail(rates, "b", [0])
    rates.record(trials(z=5), "other")
    rates.new_entry("A note")
    assert [move["finding"] for move in cli("diff", start.name, "--json").json] == ["rates"]
    of_a = fail(rates, "a", range(10))

    moved = {move["finding"]: move for move in cli("diff", start.name, "--json").json}
    assert [e["name"] for e in moved["rates"]["moved_by"]] == [more.name, of_b.name, of_a.name]
    assert of_b.name not in [e["name"] for e in moved["only_a"]["moved_by"]]
    assert moved["only_a"]["flipped"]
    assert [row["kind"] for row in moved["rates"]["rows"]] == ["changed", "changed", "added"]

    between = cli("diff", more.name, of_b.name).out
    assert f"Moved by {of_b.name}." in between
    assert "only_a" not in between
    assert "**VERDICT FLIPPED: supported to contradicted**" in cli("diff", start.name, "--markdown").out
    assert cli("diff", "last", "--exit-code").out == "No finding moved.\n"
    cli("diff", start.name, "--exit-code", code=1)


def test_diff_shows_a_finding_that_is_new(rates, cli):
    [move] = cli("diff", "2026-10-26", "--json").json
    assert (move["before"], move["summary"], len(move["moved_by"])) == (None, "new", 1)


def test_history_holds_each_version_and_correction(rates):
    regrade = fail(rates, "b", [0])
    overturn = rates.new_entry("It had passed", overturns=regrade.name)
    rates.record_finding("rates", title="Reworded")
    history = rates.finding_history("rates")
    assert [(event.kind, event.withdrawn) for event in history] == [
        ("version", False),
        ("correction", True),
        ("correction", False),
        ("version", False),
    ]
    assert rates.finding("rates").last_corrected == overturn.name
    [series] = rates.finding_over_time("rates")
    assert (series.key, [point.value.k for point in series.points]) == ({"model": "b"}, [3, 2, 2, 3, 3])


def test_a_weakened_claim_is_not_a_conclusion_that_stands(runs, cli):
    runs.record_finding(
        "only_a", sql=ONLY_A.replace(" FROM", ", count(*) AS n FROM"), claim="exceeds(rate, 0.7)"
    )
    fail(runs, "a", [0, 1, 2])
    runs.record_finding("only_a", sql=ONLY_A, claim="exceeds(rate, 0.1)")
    heading, _, column, _ = cli("diff", runs.finding_history("only_a")[0].entry).out.splitlines()
    assert heading == "only_a: version 1 -> 2, claim changed, supported"
    assert column.split() == ["n", "10", "->", "(none)"]
