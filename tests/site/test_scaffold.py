import pytest
import yaml

import labbook


def test_a_code_repository_keeps_its_docs_pages_and_ignore_rules(tmp_path, git, files_of):
    for name in ("docs/index.md", "pages/app.js", "site/source.html"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("theirs")
    (tmp_path / ".gitignore").write_text("*.pyc\n/.labbook/")
    theirs = files_of(tmp_path)
    built = labbook.init(tmp_path).build()
    assert built.path == tmp_path / "notebook-site"
    assert all(files_of(tmp_path)[name].startswith(content) for name, content in theirs.items())
    assert b"theirs" not in files_of(built.path).values()
    git(tmp_path, "add", "-A")
    tracked = [
        name for name in git(tmp_path, "ls-files").split() if name.startswith((".labbook", "notebook-site"))
    ]
    assert tracked == [".labbook/.gitignore", ".labbook/pages/.gitkeep", ".labbook/theme/.gitkeep"]


def test_another_sites_mkdocs_yml_is_left_alone(tmp_path):
    (tmp_path / "mkdocs.yml").write_text("site_name: Their manual\n")
    built = labbook.init(tmp_path, title="Lab").build()
    assert (tmp_path / "mkdocs.yml").read_text() == "site_name: Their manual\n"
    assert built.path == tmp_path / "notebook-site"
    assert "<title>Findings - Lab</title>" in (built.path / "index.html").read_text()


def test_deleted_settings_are_written_again(book):
    (book.root / "mkdocs.yml").unlink()
    assert (book.build().path / "index.html").exists()


def test_only_rendering_runs_the_tags_in_the_settings(book, configure):
    configure(
        book, "extra:", "extra:\n  mark: !!python/object/apply:os.mkdir [ran]\n  other: !ENV [UNSET, x]"
    )
    book.redact_entry(book.new_entry("Oops", body="hunter2").id, title="A password")
    assert not (book.root / "ran").exists()
    book.build()
    assert (book.root / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_on_windows_build_the_same_site(book, files_of, encoding):
    expected = files_of(book.build().path)
    path = book.root / "mkdocs.yml"
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert files_of(book.build().path) == expected
    assert not (book.root / "mkdocs.labbook.yml").exists()


def test_any_title_makes_valid_settings(tmp_path):
    site = labbook.init(tmp_path, title='R&D: "<script>" $x #1 😀').build().path
    assert "R&amp;D: &quot;&lt;script&gt;&quot; $x #1 😀</title>" in (site / "index.html").read_text()


def test_the_workflow_goes_to_the_top_of_the_repository_and_needs_no_key(tmp_path, git):
    git(tmp_path, "init", "-q")
    labbook.init(tmp_path / "lab notes", workflow=True)
    text = (tmp_path / ".github/workflows/publish-notebook.yml").read_text()
    steps = yaml.safe_load(text)["jobs"]["publish"]["steps"]
    assert steps[0]["with"]["fetch-depth"] == 0
    assert steps[-1] | {"name": ""} == {
        "name": "",
        "env": {"NOTEBOOK": "lab notes"},
        "run": 'labbook -C "$NOTEBOOK" publish',
    }
    assert "secrets" not in text
