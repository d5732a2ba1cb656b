import json
from decimal import Decimal

import pytest

ROWS = [{"model": "alder", "score": 1}, {"model": "elm", "score": 0.5}]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.json", "runs"])
@pytest.mark.parametrize(
    "text",
    [
        lines(ROWS),
        lines([{}, *ROWS]),
        "\ufeff" + lines(ROWS).replace("\n", "\r\n"),
        lines(ROWS).replace("\n", "\r"),
        lines(ROWS).replace("\n", "\n \n").rstrip(),
        lines(ROWS).replace("\n", ",\n"),
        lines(ROWS).replace('"score": 1', '"score": 1, "score": 1'),
        lines([ROWS[0], {"Model": "elm", "SCORE": 0.5}]),
        json.dumps(ROWS),
        json.dumps({"model": ["alder", "elm"], "score": [1, 0.5]}, indent=2),
        "\ufeff" + json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps({"version": 2, "results": ROWS}, indent=2),
        json.dumps({"model": {"0": "alder", "1": "elm"}, "score": {"0": 1, "1": 0.5}}, indent=2),
    ],
)
def test_every_layout_gives_the_same_rows(reads, saved, text, name):
    assert reads(saved(text, name)).rows == [("alder", 1.0), ("elm", 0.5)]


def test_an_object_of_objects_gives_a_row_for_each_key(reads, saved):
    path = saved('{"a": {"score": 1}, "b": {"score": 0}}', "runs.json")
    assert reads(path).sql("SELECT key, score FROM t") == [("a", 1), ("b", 0)]


def test_one_run_with_a_list_inside_is_one_row_unless_told(reads, refusal, saved):
    path = saved(json.dumps({"score": 1, "messages": ROWS}), "run.json")
    assert (reads(path).reading.rows, reads(path, records="messages").reading.rows) == (1, 2)
    assert "--records" in refusal(saved(json.dumps({"train": ROWS, "test": ROWS}), "two.json"))


def test_late_decimals_and_late_fields_are_kept(reads, saved):
    rows = [{"score": 1, "pad": "x" * 60}] * 30_000 + [{"score": 0.4}, {"score": 0.5, "late": {"a": [1]}}]
    read = reads(saved(lines(rows), "runs.jsonl"))
    assert read.one("sum(score), max(late.a[1])") == (pytest.approx(30000.9), 1)
    assert read.reading.locate(30_001) == "runs.jsonl line 30002"


@pytest.mark.parametrize("write", [lines, json.dumps])
def test_a_canary_is_the_note_and_no_row(reads, saved, write):
    read = reads(saved(write([{"canary": "not for training"}, *ROWS]), "runs.json"))
    assert (list(read.columns), read.reading.rows) == (["model", "score"], 2)
    assert "not for training" in read.reading.note
    assert read.reading.locate(0).endswith(" 2")


def test_a_canary_that_comes_again_is_still_no_row(reads, saved):
    assert reads(saved(lines([{"canary": "x"}, *ROWS]) * 2, "a.jsonl")).reading.rows == 4


def test_a_last_line_that_is_a_summary_is_refused(reads, refusal, saved):
    path = saved(lines([*ROWS, {"accuracy": 0.75}]), "a.jsonl")
    assert "--skip-line 3" in refusal(path)
    assert (reads(path, skip_lines=(3,)).reading.rows, reads(path, all_rows=True).reading.rows) == (2, 3)


def test_a_line_separator_inside_a_string_does_not_cut_the_row(reads, saved):
    assert reads(saved(lines([{"said": "a\u2028b\x85c"}]), "a.jsonl")).rows == [("a\u2028b\x85c",)]


def test_nan_is_missing_at_any_depth_and_infinity_is_kept(reads, saved):
    rows = [{"x": x, "inner": {"x": x}, "error": float("nan")} for x in (1, float("nan"), 0, float("inf"))]
    read = reads(saved(lines([*rows, {"x": "n/a", "error": "net"}]), "a.jsonl"))
    assert read.column("x") == read.column("t.inner.x") == [1, None, 0, float("inf"), None]
    assert read.one("count(error)") == 1


@pytest.mark.parametrize("write", [lambda rows: "\n".join(rows), lambda rows: f"[{','.join(rows)}]"])
def test_ids_are_kept_as_typed(reads, saved, write):
    rows = ['{"id": 12345678901234567890, "v": 1.1}', '{"id": 12345678901234567891, "v": 1.10}']
    assert reads(saved(write(rows), "a.json"), key=["v"]).rows == [
        (Decimal("12345678901234567890"), "1.1"),
        (Decimal("12345678901234567891"), "1.10"),
    ]


def test_keys_1_and_quoted_1_are_refused_naming_both_lines(refusal, saved):
    message = refusal(saved(lines({"id": n} for n in (7, 1, 8, "1")), "a.jsonl"), key=["id"])
    assert "a.jsonl line 2 has 1 and a.jsonl line 4 has '1'" in message


def test_a_field_of_numbers_and_words_is_text_and_says_so(reads, saved):
    read = reads(saved(lines([{"answer": 42}, {"answer": "many"}]), "a.jsonl"))
    assert read.column("answer") == ["42", "many"]
    assert "line 2 has 'many'" in read.remarks


def test_text_in_a_number_column_of_the_table_is_refused(refusal, saved):
    message = refusal(saved(lines([{"score": "high"}]), "a.jsonl"), existing={"score": "DOUBLE"})
    assert "Column score" in message
    assert "a.jsonl line 1" in message


def test_iso_text_is_a_date_where_the_table_has_dates(reads, saved):
    path = saved(lines([{"day": "2026-04-03"}]), "a.jsonl")
    assert reads(path, existing={"day": "DATE"}).columns == {"day": "DATE"}


def test_odd_nested_shapes_lose_nothing(reads, saved):
    wide = {f"k{n}": n for n in range(300)}
    rows = [
        {"empty": {}, "cased": {"a": 1, "A": 2}, "wide": wide, "either": {"x": "text"}, "any": [1]},
        {"empty": {}, "cased": {"": 3}, "wide": {"z": 1}, "either": {"x": [1]}, "any": {"b": 2}},
    ]
    read = reads(saved(lines(rows), "a.jsonl"))
    assert [json.loads(row) for row in read.column("to_json(t)")] == rows
    assert read.column("wide.k7") == [7, None]


def test_half_an_emoji_is_replaced_and_not_fatal(reads, saved):
    assert reads(saved('{"said": "ok \\ud83d"}\n', "a.jsonl")).rows == [("ok \ufffd",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines(ROWS) + '{"model": "fi', "line 3 is not valid JSON"),
        (lines(ROWS) + "Traceback (most recent call last):\n", "line 3 is not valid JSON"),
        (lines(ROWS) + "7\n", "line 3 is 7"),
        (lines(ROWS).replace("\n", "", 1), "line 1 should hold one"),
        (json.dumps(ROWS, indent=1)[:-8], "cut short"),
        ("[1, 2]", "record 1 is 1"),
        ("[]", "no rows"),
        ("{}\n{}\n", "no fields"),
        ('{"canary": "x"}\n', "no rows"),
        ('{"a": 1, "A": 2}\n', "cannot tell apart"),
        ('{"a": ' + "[" * 150 + "]" * 150 + "}", "100 levels"),
        ('{"a": ' + "[" * 10**5 + "]" * 10**5 + "}", "100 levels"),
        ('{"a": ' + "9" * 5000 + "}", "number too long"),
        (json.dumps({f"c{n}": n for n in range(5001)}), "5,000 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_json_is_refused_with_its_cause(refusal, saved, text, cause):
    assert cause in refusal(saved(text, "a.jsonl"))


def test_deep_nesting_under_the_limit_is_kept(reads, saved):
    value = 1
    for _ in range(95):
        value = {"a": value}
    assert json.loads(reads(saved(json.dumps(value), "a.jsonl")).one("to_json(t)")) == value
