import datetime
import gzip
import zipfile
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from calibrant.shared.files import records
from calibrant.shared.files.compression import MB
from calibrant.shared.files.layout import Layout
from calibrant.shared.files.problems import Problems
from tests.support.suite_files import refusal, write
from tests.support.workbooks import write_workbook

HEADER = ["q", "a"]


def read(path, **layout):
    problems = Problems()
    found = [record for _, record in records.scan_records(path, (), problems, Layout(**layout))]
    problems.raise_any()
    return found


def refused(path, **layout):
    [problem] = refusal(lambda: read(path, **layout))
    return str(problem)


def with_part(path, name, change):
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for each, content in parts.items():
            archive.writestr(each, change(content) if each == name else content)
    return path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.jsonl.gz", '{"q": "é", "a": "b"}\r\n'),
        ("f.JSON.GZ", '[{"q": "é", "a": "b"}]'),
        ("f.yaml.gz", "- {q: é, a: b}"),
        ("f.csv.gz", "\ufeffq;a\r\né;b\r\n"),
    ],
)
def test_any_text_format_may_be_compressed(tmp_path, name, text):
    assert read(write(tmp_path / name, gzip.compress(text.encode()))) == [{"q": "é", "a": "b"}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f.jsonl.gz", b"{}", "not a whole gzip file"),
        ("f.jsonl.gz", gzip.compress(b"{}\n" * 99)[:-9], "not a whole gzip file"),
        ("f.xlsx", b"q,a\n", "not a workbook"),
        ("f.parquet", b"q,a\n", "not a Parquet file"),
        ("f.xlsx.gz", b"", "Save it as one of"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_refused_by_its_cause(tmp_path, name, content, cause):
    assert cause in refused(write(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "filler", "size", "cause"),
    [
        ("f.jsonl.gz", b"\n", 2000, "200 times its size"),
        ("f.csv.gz", b"a,b\n", 2000, "200 times its size"),
        ("f.yaml.gz", b"#", 2000, "16 MB for this format"),
        ("f.jsonl.gz", b"x", 17, "the line is over the limit"),
    ],
)
def test_a_gzip_bomb_is_refused(tmp_path, name, filler, size, cause):
    assert cause in refused(write(tmp_path / name, gzip.compress(filler * MB) * size))


def test_a_workbook_that_would_fill_the_memory_is_refused(tmp_path):
    padded = write_workbook(tmp_path / "a.xlsx", One=[HEADER])
    with_part(padded, "xl/worksheets/sheet1.xml", lambda xml: xml + b" " * 33 * MB)
    assert "200 times its size" in refused(padded)
    sparse = write_workbook(tmp_path / "b.xlsx", lambda s: s.write("XFD999999", 1), One=[HEADER])
    assert "10,000,000 cells" in refused(sparse)
    shared = write_workbook(tmp_path / "c.xlsx", One=[["word"]] * 300)
    with_part(shared, "xl/sharedStrings.xml", lambda xml: xml.replace(b"word", b"w" * MB))
    assert "256 MB" in refused(shared)


def test_a_parquet_file_whose_rows_share_one_large_value_is_refused(tmp_path):
    column = pyarrow.DictionaryArray.from_arrays([0] * 9999, ["x" * 100_000])
    path = tmp_path / "f.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"q": column}), path, store_schema=False)
    assert "200 times its size" in refused(path)
    one_list = pyarrow.ListArray.from_arrays([0, len(column)], column)
    pyarrow.parquet.write_table(pyarrow.table({"q": one_list}), path, store_schema=False)
    pool = pyarrow.default_memory_pool()
    assert "200 times its size" in refused(path)
    assert pool.max_memory() < 900 * MB


def test_parquet_values_read_as_json_would_hold_them(tmp_path):
    columns = {
        "list": [["a", "b"]],
        "day": [datetime.date(2026, 1, 31)],
        "price": [Decimal("2.50")],
        "gap": [float("nan")],
        "small": pyarrow.array([0.1], pyarrow.float32()),
        "nested": [{"text": b"x", "n": 3}],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path := tmp_path / "f.parquet")
    [row] = read(path)
    assert [*row.values()] == [["a", "b"], "2026-01-31", "2.50", None, 0.1, {"text": "x", "n": 3}]


def test_without_pyarrow_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "find_spec", lambda _: None)
    assert "calibrant[parquet]" in refused(tmp_path / "f.parquet")


def test_a_workbooks_cells_read_as_they_were_typed(tmp_path):
    cells = [
        (42, "42"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (123456789012345, "123456789012345"),
        ("007", "007"),
        ((501, "00000"), "00501"),
        ((12345, r"000\-0000"), "001-2345"),
        ((0.075, "0.0%"), "7.5%"),
        ((1, 9), "100%"),
        ((5, '0"%"'), "5"),
        ((1234.5, "$#,##0.00"), "1234.5"),
        ((datetime.datetime(2026, 1, 2), "dd/mm/yy"), "2026-01-02"),
        ((datetime.datetime(2026, 1, 2, 9, 30), "d/m/yy h:mm"), "2026-01-02 09:30:00"),
        ((datetime.time(9, 30), "h:mm"), "09:30:00"),
        ((1.5, "[h]:mm:ss"), "36:00:00"),
        (True, "TRUE"),
        ("one\r\ntwo", "one\ntwo"),
        (None, ""),
    ]
    path = write_workbook(tmp_path / "f.xlsx", One=[HEADER, *(["x", cell] for cell, _ in cells)])
    assert [row["a"] for row in read(path)] == [text for _, text in cells]


def test_a_formula_gives_its_value_or_its_error_and_never_a_blank(tmp_path):
    def formulas(sheet):
        for row, value in enumerate([42, "#DIV/0!", ""], 1):
            sheet.write_formula(row, 1, "=1", None, value)

    path = write_workbook(tmp_path / "f.xlsx", formulas, One=[HEADER, ["x"], ["y"]])
    assert [row["a"] for row in read(path)] == ["42", "#DIV/0!", "#NOT_CALCULATED"]


def test_merged_cells_fill_downwards_and_a_merged_title_is_passed_over(tmp_path):
    def merge(sheet):
        sheet.merge_range("B1:D1", "Support questions")
        sheet.merge_range("B3:B4", "topic")
        sheet.merge_range("C3:D3", "Test")
        sheet.merge_range("B5:B6", "billing")

    rows = [[], [], [], ["", "", *HEADER], ["", "", "x", 1], ["", "", "y", 2]]
    assert read(write_workbook(tmp_path / "f.xlsx", merge, One=rows)) == [
        {"topic": "billing", "q": "x", "a": "1"},
        {"topic": "billing", "q": "y", "a": "2"},
    ]


def test_among_several_sheets_one_must_be_chosen(tmp_path):
    path = write_workbook(tmp_path / "f.xlsx", Old=[HEADER, [1, 2]], New=[HEADER, [3, 4]])
    assert "several sheets: `Old`, `New`" in refused(path)
    assert "Did you mean `New`?" in refused(path, sheet="Neww")
    assert read(path, sheet="new") == [{"q": "3", "a": "4"}]
    assert read(write_workbook(path, Blank=[], New=[HEADER, [3, 4]])) == [{"q": "3", "a": "4"}]


def test_a_setting_that_the_format_has_no_use_for_is_refused(tmp_path):
    assert "`sheet` is for workbooks" in refused(write(tmp_path / "f.csv", "q,a\n"), sheet="One")
