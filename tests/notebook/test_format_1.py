"""A notebook that format 1 wrote must open whole in every later version. Its files never change."""

import shutil
from pathlib import Path
from typing import get_args

import pytest

import labbook
from labbook.ledger import record
from labbook.ledger.effects import Effect

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1"
RECOVERED_KEY = "SHA256:QDxAfKy+aGT9xrZVhjh2Qbh2pvklVeZ8vWA713su0VU"


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("LABBOOK_TRUST", RECOVERED_KEY)
    return labbook.open(shutil.copytree(FIXTURE, tmp_path / "old"))


def fractions(rows):
    return {row["model"]: (row["rate"].k, row["rate"].n, row["rate"].invalid) for row in rows}


def test_it_has_every_kind_of_record_link_and_effect():
    records = [record.parse(*record.split(path.read_bytes())) for path in FIXTURE.glob("ledger/records/*")]
    assert {r.kind for r in records} == {kind for group in get_args(record.Kind) for kind in get_args(group)}
    assert {link.type for r in records for link in r.links} == set(record.LINK_TYPES)
    assert {type(effect) for r in records for effect in r.effects} == set(get_args(Effect))


def test_it_verifies_and_every_signed_value_is_derived_again(old):
    result = old.verify(recompute=True, authorities=FIXTURE / "authority.pem")
    assert (result.problems, result.records, result.recomputed, result.not_recomputed) == ((), 26, 8, ())
    assert [stamp.trusted for stamp in result.provenance.timestamps] == [True]
    assert [member.status for member in old.members()] == ["active", "active", "revoked", "active"]


def test_its_entries_stand_as_they_did(old):
    entries = [old.entry(entry.id) for entry in old.entries()]
    assert len(entries) == 17
    assert {view.entry.date: view.entry.flags for view in entries if view.entry.flags} == {
        "2026-10-02": ["superseded"],
        "2026-10-03": ["partly corrected"],
        "2026-10-12": ["overturned"],
    }
    summary = old.entry("2026-10-04")
    assert (summary.entry.title, summary.earlier_wordings[0].title, summary.stale) == (
        "Summary",
        "Sumary",
        True,
    )
    assert summary.body.startswith("a passes 75.0% [40.9, 92.9]")
    assert (old.root / summary.attachments[0].path).read_text() == "An attachment.\n"
    assert old.receipt("2026-10-11").end.exit_code == 0
    assert len(old.signed_audit("2026-10-06").disagreements) == 1


def test_its_numbers_are_as_they_were(old):
    assert fractions(old.finding("passes").rows) == {"a": (5, 6, 1), "b": (5, 8, 1)}
    assert fractions(old.finding("passes", as_of="2026-10-03").rows) == {"a": (6, 8, 0), "b": (3, 7, 1)}
    assert fractions(old.released("v1").findings[0].rows) == {"a": (6, 8, 0), "b": (3, 7, 1)}
    assert old.query("SELECT rate(even) FROM census").rows[0][0].exhaustive
    assert old.sql("SELECT said FROM runs WHERE model = 'a' AND task = 1").fetchall() == [
        ("token [redacted]",)
    ]


def test_it_builds_and_takes_new_entries(old):
    assert len(old.status(restore=True).restored) == 19
    assert old.new_entry("Later", overturns="2026-10-07").moves[0].finding == "passes"
    old.build()
    assert "4/8" in (old.root / "site" / "index.html").read_text()
