import datetime
import gzip
import hashlib
import io
import os
import random
import sys
import threading

import openpyxl
import pytest

from labbook.readers import Source, limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CSV = b"x,y\n1,a\n2,b\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
@pytest.mark.parametrize("content", [CSV, b'{"x": 1, "y": "a"}\n{"x": 2, "y": "b"}\n'])
def test_format_and_compression_are_known_by_content(reads, saved, monkeypatch, pack, content):
    packed = pack(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    for source, name in ((saved(packed, "deep/out"), "out"), ("-", "stdin")):
        read = reads(source)
        assert read.rows == [(1, "a"), (2, "b")]
        assert read.reading.sources == (Source(name, hashlib.sha256(packed).hexdigest(), len(packed)),)


def test_a_pipe_is_read(reads, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CSV], daemon=True).start()
    assert reads(pipe).reading.rows == 2


def test_the_named_file_is_read_as_it_is(reads, saved, tmp_path):
    saved("x\n7\n", "x=9/r1.csv")
    read = reads(str(saved(CSV, "x=9/r[1].csv")))
    assert read.column("x") == [1, 2]
    assert str(tmp_path).encode() not in read.reading.parts[0].read_bytes()


def test_folders_and_globs_are_read_in_name_order_and_typed_together(reads, saved, tmp_path):
    saved("id,score\n12,1\n", "out/a.csv")
    saved("Score,id,extra\n0.5,005621,x\n", "out/b.csv")
    saved('{"id": "z", "score": true}\n', "out/sub/c.jsonl")
    saved("notes", "out/README.md")
    saved("id\n1\n", "out/.hidden.csv")
    read = reads(tmp_path / "out")
    assert read.rows == [("12", 1.0, None), ("005621", 0.5, "x"), ("z", 1.0, None)]
    assert [read.reading.locate(n) for n in range(3)] == ["a.csv line 2", "b.csv line 2", "c.jsonl line 1"]
    assert "README.md" in read.remarks
    assert reads([f"{tmp_path}/out/*.csv", tmp_path / "out/a.csv"]).reading.rows == 2


def test_what_lies_beside_the_results_does_not_become_a_trial(reads, refusal, saved, tmp_path):
    saved("model,score\na,1\nb,0\n", "out/results.csv")
    saved("Read me\nfirst\n", "out/README")
    assert reads(f"{tmp_path}/out/*").reading.rows == 2
    config = saved('{"model": "a", "lr": 0.1}', "out/config.json")
    assert "few columns in common" in refusal(tmp_path / "out")
    assert reads(tmp_path / "out", all_rows=True).reading.rows == 3
    config.rename(config.with_name("results.json"))
    assert "two formats" in refusal(tmp_path / "out")


def test_a_line_is_skipped_in_several_files_only_if_it_is_the_same_in_each(reads, refusal, saved, workbook):
    paths = [
        saved("model,cost\n,USD\na,1\na,2\nTotal,3\n", "a.csv"),
        saved("model,cost\r\n,USD\r\nb,1\r\nb,2\r\n", "b.csv"),
        saved("model,cost\n,USD\nc,1\nc,2\nc,4\n", "c.csv"),
    ]
    assert reads(paths[:2], skip_lines=(2, 5)).one("count(*), sum(cost)") == (4, 6)
    assert "--skip-line 5 would leave that line out of a.csv and of c.csv" in refusal(
        paths, skip_lines=(2, 5)
    )
    sheet = workbook(data=[["model", "cost"], ["d", 1], ["d", 2]])
    assert "and of runs.xlsx" in refusal([paths[1], sheet], skip_lines=(2,))


def test_a_copy_of_a_file_is_refused_unless_appended(reads, refusal, saved):
    paths = [saved(CSV, "a.csv"), saved(CSV, "a copy.csv")]
    assert "count twice" in refusal(paths)
    assert reads(paths, append=True).reading.rows == 4


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv.gz", gzip.compress(CSV)[:-9], "cut short"),
        ("a.csv.zst", zstd.compress(CSV)[:-3], "cut short"),
        ("a.parquet", b"PAR1 and no more", "a.parquet"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.xlsx", b"PK\x03\x04 and no more", "cut short"),
        ("a.xlsx", CSV, "not a .xlsx file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(refusal, saved, name, content, cause):
    assert cause in refusal(saved(content, name))


def test_a_missing_file_or_empty_folder_is_refused(refusal, tmp_path):
    assert "There is no file" in refusal(tmp_path / "gone.csv")
    assert "No file matches" in refusal(f"{tmp_path}/*.csv")
    assert "no result file" in refusal(tmp_path)


def test_a_file_that_unpacks_too_far_is_refused(refusal, saved, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR_BYTES", 1000)
    assert "500 times" in refusal(saved(zstd.compress(b"x\n" + b"1\n" * 10**6), "a.csv.zst"))


def test_a_file_that_grows_while_it_is_read_is_refused(refusal, saved):
    path = saved('{"x": 1}\n', "a.jsonl")
    assert "changed while" in refusal(path, progress=lambda *_: path.write_text('{"x": 1}\n{"x": 2}\n'))


def test_set_columns_are_typed_without_loss(reads, saved):
    values = {
        "seed": "3",
        "t": "0.7",
        "version": "1.10",
        "id": "007",
        "ok": "true",
        "q": "it's",
        "tags": ["a"],
    }
    assert reads(saved(CSV), set_columns=values).rows[0][2:] == (3, 0.7, "1.10", "007", True, "it's", ["a"])
    assert reads(saved(CSV), set_columns={"t": "0.70"}, existing={"t": "DOUBLE"}).rows[0][2] == 0.7


def test_a_set_column_never_overwrites(refusal, saved):
    assert "already has a column X" in refusal(saved(CSV), set_columns={"X": "9"})


def test_only_a_regrade_may_carry_row_ids(reads, refusal, saved):
    assert "_row" in refusal(path := saved("_row,passed\n12,true\n"))
    assert reads(path, row_ids=True).rows == [("12", True)]


def test_very_many_columns_are_read_and_the_connection_is_left_as_it_was(reads, saved, connection):
    settings = "SELECT name, value FROM duckdb_settings()"
    before = connection.execute(settings).fetchall()
    read = reads(saved(",".join(f"c{n}" for n in range(150)) + "\n" + ",".join(map(str, range(150)))))
    assert read.rows == [tuple(range(150))]
    assert connection.execute(settings).fetchall() == before


def test_parts_stay_under_the_limit_and_in_order(reads, refusal, monkeypatch):
    monkeypatch.setattr(limits, "PART_BYTES", 300_000)
    noise = random.Random(0)
    rows = [{"n": n, "said": noise.randbytes(100_000 if n % 50 == 0 else 10_000).hex()} for n in range(200)]
    steps = []
    read = reads(rows, progress=lambda _, done: steps.append(done))
    assert max(part.stat().st_size for part in read.reading.parts) < 300_000
    assert read.rows == [tuple(row.values()) for row in rows]
    assert steps[-1] == 1
    assert "One row" in refusal([{"said": noise.randbytes(400_000).hex()}])


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "runs.xlsx")
        return tmp_path / "runs.xlsx"

    return save


def test_a_sheet_is_read_below_its_title_and_beside_notes(reads, workbook):
    day = datetime.date(2026, 4, 3)
    table = [
        ["id", "n", "score", "ok", "day"],
        ["005", 1, 0.1, True, day],
        [],
        ["12", "2", "#N/A", False, day],
    ]
    read = reads(
        workbook(notes=[["read me"]], data=[[], [None, "Sweep 3"], *([None, *row] for row in table)])
    )
    assert read.rows == [("005", 1, 0.1, True, day), ("12", 2, None, False, day)]
    assert (read.reading.note, read.reading.locate(1)) == ("Sweep 3", "runs.xlsx row 6")


def test_several_tables_in_a_workbook_need_a_choice(reads, refusal, workbook):
    path = workbook(old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]])
    assert "--sheet" in refusal(path)
    assert reads(path, sheet="new").rows == [(3, 4)]


def test_an_uncalculated_formula_is_not_read_as_blank(refusal, workbook):
    assert "Cell B2" in refusal(workbook(data=[["a", "b"], [1, "=A2*2"]]))


def test_a_label_merged_over_rows_belongs_to_each(reads, workbook):
    book = openpyxl.load_workbook(path := workbook(data=[["model", "n"], ["alder", 1], [None, 2], [None, 3]]))
    book.active.merge_cells("A2:A3")
    book.save(path)
    assert reads(path).column("model") == ["alder", "alder", None]


def test_decimal_commas_in_a_sheet_never_change_its_real_numbers(reads, refusal, workbook):
    path = workbook(data=[["typed", "grouped", "real"], ["0,5", "1.200", 1.125]])
    assert "--decimal" in refusal(path)
    assert reads(path, decimal=",").rows == [(0.5, 1200, 1.125)]


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(refusal, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD20000"] = "a", 1
    book.save(tmp_path / "far.xlsx")
    assert "stray cell" in refusal(tmp_path / "far.xlsx")
