import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labbook.site.charts.axes import as_figure, value_axis

GRID = "SELECT model, budget, rate(passed) AS passed FROM runs GROUP BY ALL"


@pytest.fixture
def drawn(book, page):
    rows = [
        {"model": model, "budget": budget, "seed": n % 5, "passed": n < budget, "error": False}
        for model in "ab"
        for budget in (1, 2, 4, 8, 16)
        for n in range(20)
    ]
    book.record(rows, "runs", outcome="passed", invalid_when="error")

    def draw(sql, **more):
        book.record_finding("f", sql=sql, title="F", **more)
        book.build()
        return page(book, "findings/f")

    return draw


def marks(page, name):
    return [attributes for _, attributes in page.tags if name in attributes.get("class", "").split()]


def test_dots_and_intervals_lie_where_the_axis_says(study, page):
    drawn = page(study, "findings/by_model")
    assert [dot["cx"] for dot in marks(drawn, "lb-dot")] == ["67.5%", "70.59%", "45.0%"]
    assert [(line["x1"], line["x2"]) for line in marks(drawn, "lb-span")][1] == ("53.83%", "83.17%")
    assert [(line["x1"], line["x2"]) for line in marks(drawn, "lb-worst")] == [("60.0%", "75.0%")]
    assert '<text x="50.0%" y="14">50%</text>' in drawn.html
    assert len(marks(drawn, "lb-event")) == 3


def test_series_whose_keys_look_alike_are_drawn_apart(drawn):
    sql = GRID.replace("SELECT model,", "SELECT if(model = 'a', 1000.001, 1000.002)::DOUBLE AS dose,")
    chart = drawn(sql, chart={"type": "line", "x": "budget", "series": "dose"})
    assert "dose=1000.001" in chart.html
    assert "dose=1000.002" in chart.html


def test_home_says_when_it_draws_only_some_rows(study, page):
    assert "The first 20 of 60 rows." in page(study).text
    assert len(marks(page(study, "findings/per_task"), "lb-dot")) == 60


def test_a_sweep_is_drawn_as_lines_with_bands(drawn):
    page = drawn(GRID)
    assert len(marks(page, "lb-band")) == 2
    assert marks(page, "lb-line")[0]["d"] == "M3,95 26.5,90 50,80 73.5,60 97,20"
    assert "budget (log scale)" in page.text


@pytest.mark.parametrize(
    ("sql", "chart", "dots", "bands"),
    [
        (GRID, {"type": "interval"}, 10, 0),
        (GRID, {"type": "none"}, 0, 0),
        (GRID, {"type": "line", "x": "model", "series": "budget"}, 0, 5),
        ("SELECT seed, rate(passed) AS passed FROM runs GROUP BY ALL", None, 5, 0),
        ("SELECT model, count(*) AS trials FROM runs GROUP BY ALL", None, 2, 0),
        ("SELECT DISTINCT model FROM runs", None, 0, 0),
        ("SELECT model, rate(passed) AS passed FROM runs WHERE false GROUP BY ALL", None, 0, 0),
    ],
)
def test_the_chart_follows_the_results_shape_unless_the_finding_says(drawn, sql, chart, dots, bands):
    page = drawn(sql, **({"chart": chart} if chart else {}))
    assert (len(marks(page, "lb-dot")), len(marks(page, "lb-band"))) == (dots, bands)


def test_lines_that_lie_close_together_get_a_narrower_axis_that_says_so(drawn):
    page = drawn("SELECT budget, 990 + budget / 2 AS wins FROM runs GROUP BY ALL", chart={"y": "wins"})
    assert marks(page, "lb-line")[0]["d"].endswith("97,0")
    assert "The axis does not start at zero." in page.text


def test_a_ranked_finding_shows_each_rank_beside_its_row(book, drawn, page):
    drawn("SELECT model, rate(passed) AS passed FROM runs GROUP BY ALL", rank=True)
    assert "a rank 1-2 *" in page(book).text.replace("\N{EN DASH}", "-")


def test_a_group_with_no_estimate_is_not_drawn_at_zero_or_bridged(book, drawn):
    book.invalidate("runs", "model = 'a' AND budget = 4")
    assert marks(drawn(GRID), "lb-line")[0]["d"] == "M3,95 26.5,90M73.5,60 97,20"
    page = drawn(GRID, chart={"type": "interval"})
    assert len(marks(page, "lb-dot")) == 9
    assert "no estimate 20 invalid" in page.text


@pytest.mark.parametrize("close", [0, 0.5])
@given(
    values=st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**30), 10**30), min_size=1
    )
)
def test_any_numbers_get_an_axis_that_keeps_their_order_and_has_distinct_labels(close, values):
    axis = value_axis(map(as_figure, values), close=close)
    placed = [axis.at(value) for value in sorted(values)]
    assert placed == sorted(placed)
    labels = [tick.label for tick in axis.ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 7
    assert not re.search("nan|inf", "".join(labels))


def test_a_sample_with_no_estimate_is_not_called_a_whole_population(drawn):
    text = drawn("SELECT difference(passed, model, 'a', 'absent') AS gap FROM runs").text
    assert "no estimate" in text
    assert "Every case was run" not in text
