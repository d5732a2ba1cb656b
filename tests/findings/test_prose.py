"""Numbers in prose."""

import pytest

from labbook import RefusedError

CALL = '{{ finding("rates", model="b").rate }}'
SHOWN = "30.0% [10.8, 60.3]"


def rendered(book, text):
    return book.entry(book.new_entry("Note", body=text).name).body


def test_columns_and_fields_are_written_for_reading(rates):
    rates.record_finding(
        "odd", sql='SELECT 0.5 AS "the heat", -1 AS step, count(*) AS "all runs" FROM runs', claim="step < 0"
    )
    cases = {
        "finding('rates', model='b').rate": SHOWN,
        "finding('rates', model='b').rate.estimate": "30.0%",
        "finding('rates', model='b').rate.low": "10.8%",
        "finding('rates', model='b').rate.k": "3",
        "finding('odd', step=-1, **{'the heat': 0.5})['all runs']": "20",
        "finding('odd').verdict": "supported",
    }
    assert rendered(rates, "|".join("{{" + call + "}}" for call in cases)).split("|") == list(cases.values())


def test_every_other_brace_and_all_code_is_text(rates):
    texts = [
        "{{ question }} {% raw %} {# note #} {{ 7 * 7 }} {{ findings }} {{",
        f"`{CALL}` and ``a ` {CALL}``",
        f"`two\nlines {CALL}`",
        f"```\n{CALL}\n\n{CALL}\n```",
        f"~~~~text\n~~~\n{CALL}\n~~~~",
        f"- item\n\n  ```\n  {CALL}\n\n  ```",
        f"> ```\n> {CALL}\n> ```",
    ]
    for text in texts:
        assert rendered(rates, f"{CALL}\n\n{text}\n\n{CALL}") == f"{SHOWN}\n\n{text}\n\n{SHOWN}"


def test_a_backtick_that_opens_no_span_hides_nothing(rates):
    for text in ("a ` b {}", "\\` {} \\`", "a `\n\n{} `", "- a `\n- {} `", "```a``` {}"):
        assert rendered(rates, text.replace("{}", CALL)) == text.replace("{}", SHOWN)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('finding("rates").rate', "has 2 rows"),
        ('finding("rates", model="z").rate', "no row where model='z'"),
        ('finding("rate").rate', "Did you mean rates"),
        ('finding("rates", model="a").score', "Its columns: model, rate"),
        ('finding("rates", model="a").rate.__class__', "no field"),
        ('finding("rates", model="a").model.upper', "no field"),
        ('finding("rates", model="a")', "not of the form"),
        ('finding("rates", model="a" * 9).rate', "not of the form"),
        ('finding("rates", model="a").rate | safe', "not of the form"),
        ("finding(\u201crates\u201d).rate", "plain quotes"),
        ('finding("rates).rate', "not of the form"),
    ],
)
def test_a_call_that_is_not_one_value_is_refused(rates, ledger_files, call, message):
    before, text = ledger_files(rates), f"It is {{{{ {call} }}}}."
    with pytest.raises(RefusedError, match=message):
        rates.new_entry("Note", body=text)
    with pytest.raises(RefusedError, match=message):
        rates.record_finding("rates", prose=text)
    assert ledger_files(rates) == before


def test_numbers_are_live_in_a_finding_and_frozen_in_an_entry(rates):
    rates.record_finding("rates", title=f"b passes {CALL}", prose=f"Now {CALL}.", limits=f"Only {CALL}")
    note = rates.new_entry("Summary", body=f"It is {CALL}.")
    unmoved = rates.new_entry("Other", body=CALL.replace('"b"', '"a"'))
    assert not rates.entry(note.name).stale
    rates.regrade([{"model": "b", "trial": 9, "passed": True}], "runs")

    today, finding = "40.0% [16.8, 68.7]", rates.finding("rates")
    assert (finding.title, finding.prose, finding.limits) == (
        f"b passes {today}",
        f"Now {today}.",
        (f"Only {today}",),
    )
    assert (rates.entry(note.name).body, rates.entry(note.name).stale) == (
        f"It is {SHOWN} (now {today}).",
        True,
    )
    assert not rates.entry(unmoved.name).stale

    rates.amend(note.name, body="Rather: {{finding('rates',model='b').rate}}")
    assert rates.entry(note.name).body == f"Rather: {SHOWN} (now {today})"

    rates.new_entry("Wrong measure", overturns=finding.entry)
    assert rates.entry(note.name).body == f"Rather: {SHOWN} (now no number)"
    assert rates.finding("rates").title == "b passes [no number]"


def test_a_correction_quotes_the_number_that_it_leaves(rates):
    signed = rates.invalidate("runs", "model = 'b' AND trial > 4", body=CALL)
    assert rates.entry(signed.name).body == "60.0% [23.1, 88.2]"


def test_a_value_that_looks_like_a_call_is_not_evaluated(rates):
    rates.record_finding("echo", sql=f"SELECT '{CALL}' AS text FROM runs LIMIT 1")
    assert rendered(rates, '{{ finding("echo").text }}') == CALL


def test_a_finding_says_why_a_number_has_gone_from_its_words(rates, cli):
    rates.record_finding("summary", sql="SELECT count(*) AS n FROM runs", prose=f"b: {CALL}")
    rates.record_finding("rates", sql="SELECT model, rate(passed) AS score FROM runs GROUP BY 1")
    printed = cli("finding", "show", "summary").out
    assert "b: [no number]" in printed
    assert "rates has no column 'rate'" in printed
