import datetime

import pytest

import labbook


def status_of(book, ref):
    return book.entry(ref).entry.status


def copy_of(book, ref):
    return book.root / "entries" / f"{book.entry(ref).entry.address}.md"


def test_an_entry_is_named_for_its_date_and_title(book):
    signed = book.new_entry("Première sweep: it's done!", date=datetime.date(2026, 10, 26))
    assert signed.name == "2026-10-26-premiere-sweep-its-done"
    assert [entry.id for entry in labbook.open(book.root).entries()] == [signed.id]


@pytest.mark.parametrize(
    "title", ["../../etc/passwd", "?!", "数据" * 100, "a" * 300, "x\x00y", "İstanbul ǅ ﬁn"]
)
def test_any_title_gives_a_name_that_resolves_and_one_copy(book, title):
    signed = book.new_entry(title)
    assert book.entry(signed.name).entry.title == title
    assert [path.parent.name for path in book.root.rglob(f"{signed.name}*.md")] == ["entries"]


def test_entries_with_one_title_get_names_of_their_own(book):
    names = [book.new_entry("Sweep", date="2026-10-26").name for _ in range(12)]
    assert names == ["2026-10-26-sweep", *(f"2026-10-26-sweep-{number}" for number in range(2, 13))]


def test_entries_are_listed_by_the_day_that_they_are_about(book):
    book.new_entry("Later", date="2026-10-27")
    book.new_entry("Earlier", date="2026/10/5")
    assert [entry.name for entry in book.entries()] == ["2026-10-05-earlier", "2026-10-27-later"]


def test_each_kind_of_ref_finds_the_entry(book):
    signed = book.new_entry("First sweep", date="2026-10-26")
    copy = str(copy_of(book, "last"))
    for ref in (
        "2026-10-26",
        signed.name,
        "2026-10-26-fi",
        "2026-10-26-FIRST",
        signed.id[:8],
        "last",
        signed,
        copy,
    ):
        assert book.entry(ref).entry.id == signed.id


def test_a_date_with_two_entries_is_refused_with_both_names(book):
    book.new_entry("First sweep", date="2026-10-26")
    book.new_entry("Budget", date="2026-10-26")
    with pytest.raises(labbook.RefusedError, match="2 entries: 2026-10-26-first-sweep, 2026-10-26-budget"):
        book.new_entry("Wrong", overturns="2026-10-26")


def test_an_overturned_entry_stays_readable_and_links_both_ways(book):
    claim = book.new_entry("Claim", body="It works.")
    correction = book.new_entry("It does not", overturns=claim.name)
    view = book.entry(claim.name)
    assert (correction.kind, view.entry.status, view.body) == ("correction", "overturned", "It works.")
    assert [(link.type, link.name) for link in view.backlinks] == [("overturns", correction.name)]
    assert [(link.type, link.name) for link in book.entry(correction.name).links] == [
        ("overturns", claim.name)
    ]
    assert [entry.status for entry in book.entries(as_of=claim.name)] == ["current"]


def test_superseding_withdraws_and_supplementing_does_not(book):
    old, other = book.new_entry("Old"), book.new_entry("Other")
    assert book.new_entry("New", supersedes=old.id, supplements=other.id).kind == "note"
    assert (status_of(book, old.id), status_of(book, other.id)) == ("superseded", "current")


def test_withdrawing_a_correction_does_not_bring_back_what_it_overturned(book):
    a = book.new_entry("A")
    b = book.new_entry("B", overturns=a.id)
    book.new_entry("C", overturns=b.id)
    assert [entry.status for entry in book.entries()] == ["overturned", "overturned", "current"]
    book.new_entry("A was right", reinstates=a.id)
    assert status_of(book, a.id) == "current"
    book.new_entry("No, it was not", overturns=a.id)
    assert status_of(book, a.id) == "overturned"


def test_withdrawing_only_the_words_never_restores_withdrawn_data(book):
    a = book.new_entry("A")
    book.new_entry("B", supersedes=a.id)
    book.new_entry("C", overturns=a.id, keep_data=True)
    assert book.entry(a.id).entry.data == "withdrawn"


def test_a_fall_flags_all_that_rests_on_it_until_reaffirmed(book):
    base = book.new_entry("Base")
    middle = book.new_entry("Middle", relies_on=base.id)
    top = book.new_entry("Top", relies_on=middle.id)
    assert book.new_entry("Wrong", overturns=base.id).needs_review == (middle.name, top.name)
    book.reaffirm(top.id)
    assert [entry.name for entry in book.entries(status="needs review")] == [middle.name]
    book.reaffirm(middle.id)
    assert book.entries(status="needs review") == []
    book.new_entry("Also wrong", overturns=middle.id)
    assert [entry.name for entry in book.entries(status="needs review")] == [top.name]


def test_reinstating_clears_the_review(book):
    base = book.new_entry("Base")
    book.new_entry("Top", relies_on=base.id)
    book.new_entry("Wrong", overturns=base.id)
    book.new_entry("Right", reinstates=base.id)
    assert book.entries(status="needs review") == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"overturns": "2020-01-01"}, "No entry matches"),
        ({"overturns": ""}, "No entry matches"),
        ({"overturns": "2026-10-01"}, "overturned already"),
        ({"relies_on": "2026-10-01"}, "is overturned"),
        ({"reinstates": "2026-10-02"}, "nothing to reinstate"),
        ({"overturns": "2026-10-02", "relies_on": "2026-10-02"}, "cannot both"),
        ({"keep_data": True}, "goes with --overturns"),
        ({"date": "03/04/2026"}, "year first"),
        ({"date": "2026-02-30"}, "not a date"),
        ({"attach": "absent.png"}, "no such file"),
        ({"body": "\udcff"}, "UTF-8"),
        ({"body": "x" * 1_000_001}, "over 1,000,000"),
    ],
)
def test_a_refused_entry_leaves_the_ledger_as_it_was(book, ledger_files, options, cause):
    book.new_entry("Fell", date="2026-10-01")
    book.new_entry("Stands", date="2026-10-02", overturns="last")
    before = ledger_files(book)
    with pytest.raises(labbook.RefusedError, match=cause):
        book.new_entry("New", **options)
    assert ledger_files(book) == before


def test_the_founding_record_cannot_be_withdrawn(book):
    with pytest.raises(labbook.RefusedError, match="cannot be linked to"):
        book.new_entry("No notebook", overturns=book.founding_entry().id)


def test_a_dry_run_writes_nothing(book, ledger_files):
    book.new_entry("Claim")
    before = ledger_files(book)
    signed = book.new_entry("Wrong", overturns="last", dry_run=True)
    assert (signed.id, signed.dry_run, len(signed.links)) == (None, True, 1)
    assert ledger_files(book) == before
    assert len(list(book.root.glob("entries/*.md"))) == 1


def test_amending_keeps_the_name_links_and_earlier_wording(book, tmp_path):
    (plot := tmp_path / "plot.png").write_bytes(b"first")
    old = book.new_entry("Old")
    signed = book.new_entry("Frist", body="Prose.", overturns=old.id, attach=plot)
    (notes := tmp_path / "notes.txt").write_bytes(b"second")
    book.amend(signed.name, title="First", attach=notes)
    view = book.entry(signed.name)
    assert (view.entry.name, view.entry.title, view.body, len(view.links)) == (
        signed.name,
        "First",
        "Prose.",
        1,
    )
    assert [wording.title for wording in view.earlier_wordings] == ["Frist"]
    assert [(book.root / a.path).read_bytes() for a in view.attachments] == [b"first", b"second"]
    assert "# First" in copy_of(book, signed.name).read_text()
    assert len(book.entries()) == 2


@pytest.mark.parametrize("options", [{"overturns": "last"}, {"date": "2020-01-01"}])
def test_an_amendment_cannot_change_links_or_the_date(book, options):
    book.new_entry("Note")
    with pytest.raises(labbook.RefusedError, match="only"):
        book.amend("last", title="Other", **options)


def test_an_edited_copy_counts_only_once_it_is_signed(book):
    book.new_entry("Note", body="One.")
    copy = copy_of(book, "last")
    copy.write_bytes(b"\xef\xbb\xbf" + copy.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(labbook.RefusedError, match=r"Nothing in .* would change"):
        book.amend("last")
    copy.write_bytes(copy.read_bytes().replace(b"One.", b"Two."))
    assert (book.entry("last").body, book.entry("last").edited) == ("One.", True)
    book.amend("last")
    assert (book.entry("last").body, book.entry("last").edited) == ("Two.", False)


def test_amending_never_overwrites_an_unsigned_edit(book):
    book.new_entry("Note", body="One.")
    copy = copy_of(book, "last")
    copy.write_text(edited := copy.read_text() + "Unsigned.\n")
    book.amend("last", title="Retitled")
    assert (copy.read_text(), book.entry("last").body) == (edited, "One.")


def test_two_handles_see_each_others_entries(book):
    other = labbook.open(book.root / "entries")
    for number in range(6):
        (book, other)[number % 2].new_entry(f"Note {number}")
    assert len(book.entries(as_of="last")) == 6


def test_init_refuses_a_notebook_and_open_refuses_a_plain_folder(book, tmp_path):
    with pytest.raises(labbook.RefusedError, match="a notebook already"):
        labbook.init(book.root)
    with pytest.raises(labbook.RefusedError, match="labbook init"):
        labbook.open(tmp_path)


def test_a_carriage_return_ends_a_title(book):
    book.new_entry("Title\rProse")
    view = book.entry("last")
    assert (view.entry.title, view.body, view.edited) == ("Title", "Prose", False)


def test_an_attachment_whose_name_is_not_utf_8_is_refused(book, cli, tmp_path):
    try:
        (path := tmp_path / "caf\udce9.txt").write_text("Notes")
    except OSError:
        pytest.skip("This file system takes only UTF-8 names")
    with pytest.raises(labbook.RefusedError, match="Rename"):
        book.new_entry("Notes", attach=path)


def test_an_amendment_says_which_model_drafted_it(book):
    book.new_entry("Notes")
    book.amend("last", body="Drafted", drafted_by="a-model")
    book.amend("last", title="Renamed")
    assert book.entry("last").drafted_by == "a-model"
