import shutil
import sys

import pytest

import labbook
from labbook import engine
from labbook.notebook.head_start import LEAST_RECORDS


@pytest.fixture
def long_study(copy_of_study, monkeypatch):
    monkeypatch.setattr("labbook.notebook.head_start.cores", lambda: 2)
    for number in range(LEAST_RECORDS):
        copy_of_study.new_entry(f"Note {number}")
    return copy_of_study


@pytest.fixture
def first_build(long_study, tmp_path, monkeypatch, files_of):
    """Builds a new clone, and gives its site and the findings that this process ran."""
    ran, run = [], engine.run
    monkeypatch.setattr(engine, "run", lambda *a, **named: ran.append(named["name"]) or run(*a, **named))

    def build(name):
        ran.clear()
        monkeypatch.chdir(shutil.copytree(long_study.root, tmp_path / name))
        built = labbook.open().build()
        assert not built.warnings
        return files_of(built.path), set(ran)

    return build


@pytest.mark.parametrize("with_own_page", [False, True])
def test_the_site_is_the_same_whichever_process_runs_the_findings(
    long_study, first_build, configure, monkeypatch, tmp_path, with_own_page
):
    if with_own_page:
        (long_study.root / "pages").mkdir()
        (long_study.root / "pages/about.md").write_text("# About")
        configure(long_study, "  # - About: about.md", "  - about.md\nstrict: true")
    helped, ran = first_build("helped")
    assert not ran
    (failing := tmp_path / "python").write_text("#!/bin/sh\nexit 1\n")
    failing.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(failing))
    assert first_build("alone") == (helped, {"by_model", "budget", "gap", "per_task"})


def test_the_second_process_imports_nothing_from_the_notebook(long_study, first_build, tmp_path):
    (long_study.root / "msgspec.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    assert not first_build("clone")[1]
    assert not (tmp_path / "imported").exists()
