"""A process that records again and again remembers hashes of rows. It must refuse what a new process would."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import labbook
from labbook.errors import RefusedError

ROWS = st.fixed_dictionaries(
    {
        "n": st.sampled_from([0, -0.0, 1, True, 1.0, -1, -2, 2.5, None]),
        "Text": st.sampled_from(["", "a", "é", "e\u0301", None]),
    },
    optional={"tags": st.sampled_from([None, ["x"]])},
)
WARM_UP = [[{"n": 100, "Text": "first"}], [{"n": 101, "Text": "second"}], [{"n": 102, "Text": "third"}]]


@pytest.mark.parametrize("key", ["", "n,text"])
@settings(max_examples=8)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=2), min_size=4, max_size=8))
@example(
    [
        [{"n": 1, "Text": "a"}],
        [{"n": True, "Text": "a"}],
        [{"n": 2, "Text": "a"}] * 2,
        [{"n": 3, "Text": None}],
    ]
)
@example(
    [[{"n": 1, "Text": ""}], [{"n": 1, "Text": None}], [{"n": 2, "Text": "e\u0301"}], [{"n": 2, "Text": "é"}]]
)
@example([[{"n": 1, "Text": "a", "tags": tags}] for tags in (["x"], None, None, None)])
def test_a_warm_process_refuses_what_a_new_one_would(tmp_path_factory, key, batches):
    def is_taken(book, rows, **options):
        try:
            return bool(book.record(rows, "runs", key=key, **options))
        except RefusedError:
            return False

    warm = labbook.init(tmp_path_factory.mktemp("book"))
    for rows in WARM_UP:
        warm.record(rows, "runs", key=key)
    for rows in batches:
        assert is_taken(labbook.open(warm.root), rows, dry_run=True) == is_taken(warm, rows), rows
