"""Merged and faulty cells, periods, folders, short rows, and files that are absurdly large."""

import datetime as dt
import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from streamcp.data.bounds import LabelRange
from streamcp.data.times import Duration
from streamcp.files.sources import lines, source
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.form import TimeForm
from streamcp.files.sources.formats import open_table, survey
from streamcp.files.sources.layout import TableLayout
from streamcp.files.sources.time_reader import TimeReader
from tests.files.sources.reading import cells, rows_of
from tests.slow import slow

SPACES = {
    name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"
    for name in ("office", "table", "text")
} | {"calcext": "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def labels(path, missing=(), **layout):
    with open_table(path, TableLayout("y", **layout)) as table:
        columns = Columns(table, LabelRange(-float("inf"), float("inf")), missing=missing)
        return [label for _, label in rows_of(table, columns)]


def save_xlsx(path, rows, merged=(), **far):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for corners in merged:
        book.active.merge_cells(corners)
    for place, value in far.items():
        book.active[place] = value
    book.save(path)


def save_ods(path, *rows):
    """A row is its attributes and its cells. A cell is text, or XML."""
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row {more}>{''.join(c if '<' in c else text.format(c) for c in own)}"
        "</table:table-row>"
        for more, *own in rows
    )
    spaces = " ".join(f'xmlns:{name}="{space}"' for name, space in SPACES.items())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_a_name_that_is_merged_down_stands_in_each_row(path):
    rows = [["Sales"], ["shop", "y"], [], ["a", 1], [None, 2], ["b", 3], [None, 4], [None, 5]]
    save_xlsx(path, [[None, *row] for row in rows], ["B1:C1", "B2:B3", "C2:C3", "B4:B5", "B6:B7"])
    assert cells(path) == [["a", "1"], ["a", "2"], ["b", "3"], ["b", "4"], ["", "5"]]


def test_an_error_cell_is_read_as_in_a_csv(path):
    save_xlsx(path, [[None, "a", "y"], [None, 1, 2], [None, 1, "#N/A"], [None, None, "#REF!"]])
    with pytest.raises(ValueError, match="line 4, column 'y': the label '#REF!' is not a number"):
        labels(path)
    assert labels(path, ["#REF!"]) == [2, None, None]


def test_the_same_in_ods(path):
    merged = (
        '<table:table-cell table:number-rows-spanned="2" office:value-type="string">'
        "<text:p>a</text:p></table:table-cell>"
    )
    error = (
        '<table:table-cell office:value-type="string" office:string-value="" '
        'calcext:value-type="error"><text:p>#REF!</text:p></table:table-cell>'
    )
    save_ods(path, ["", "shop", "y"], ["", merged, "1"], ["", "<table:covered-table-cell/>", error])
    assert cells(path) == [["a", "1"], ["a", "#REF!"]]


@pytest.mark.parametrize(
    ("day", "hour", "moment"),
    [
        (dt.date(2030, 1, 1), dt.time(23, 59, 59, 999000), "2030-01-02"),
        (dt.date(2030, 1, 1), dt.time(5, 0, 0, 4000), "2030-01-01 05:00"),
        (dt.date(2030, 1, 1), dt.time(5, 0, 0, 900000), "2030-01-01 05:00:00.9"),
        (dt.date(2030, 1, 1), dt.timedelta(hours=3), "2030-01-01 03:00"),
    ],
)
def test_a_sheets_hours_lose_their_drift_but_keep_their_tenths(path, day, hour, moment):
    save_xlsx(path, [["day", "hour", "y"], [day, hour, 1]])
    with open_table(path, TableLayout("y")) as table:
        times = TimeReader(TimeForm(("day", "hour")), table)
        assert times.time_of(tuple(cells(path)[0][:2])) == pd.Timestamp(moment)


@pytest.mark.parametrize(
    "freq", ["D", "2D", "h", "min", "M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED"]
)
def test_a_period_in_parquet_is_its_start(path, freq):
    periods = [pd.Period("2030-01-01", freq), None, pd.Period("1926-07-04", freq)]
    pd.DataFrame({"t": periods, "y": 1}).to_parquet(path)
    read = [time and pd.Timestamp(time) for time, _ in cells(path)]
    assert read == [period.start_time if period else "" for period in periods]


@slow
def test_a_period_is_read_without_pandas(path):
    pd.DataFrame({"t": [pd.Period("2030-01-01")], "y": 1}).to_parquet(path)
    program = (
        "import sys, pathlib; from tests.files.sources.reading import cells;"
        "print(cells(pathlib.Path(sys.argv[1])), 'pandas' in sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-c", program, path], text=True)
    assert out == "[['2030-01-01', '1']] False\n"


def test_a_folder_of_parts_is_one_table(path):
    (path / "_temporary").mkdir(parents=True)
    for name in ("_SUCCESS", ".part-2.crc", "_temporary/part"):
        (path / name).touch()
    with pytest.raises(ValueError, match="a folder with no Parquet file"):
        cells(path)
    pd.DataFrame({"a": [1], "y": [2]}).to_parquet(path / "part-2")
    pd.DataFrame({"y": [4], "a": [3]}).to_parquet(path / "part-10")
    assert cells(path) == [["1", "2"], ["3", "4"]]
    pd.DataFrame({"y": [6]}).to_parquet(path / "part-11")
    with pytest.raises(ValueError, match="part-11 and the first part has 'a'"):
        cells(path)
    (path / "part-11").write_text("a,y\n5,6\n")
    with pytest.raises(ValueError, match="part-11 is no Parquet file"):
        cells(path)


def test_partitions_are_columns(path):
    frame = pd.DataFrame({"y": [1, 2, 3], "shop": ["007", "a/b c", None]})
    frame.to_parquet(path, partition_cols=["shop"])
    assert sorted(cells(path)) == [["1", "007"], ["2", "a/b c"], ["3", ""]]


def test_a_name_that_no_row_has_a_cell_for_is_an_empty_column(path):
    path.write_text("a,y,note\n" + "1,2\n" * 9)
    with pytest.warns(UserWarning, match="'note' counts as empty"):
        assert cells(path) == [["1", "2", ""]] * 9
    path.write_text("a,y,note\n" + "1,2\n" * 9 + "1,2,3\n")
    with pytest.raises(ValueError, match="line 2 has 2 cells"):
        cells(path)


@pytest.mark.parametrize("kind", ["text", "workbook"])
def test_a_header_that_is_too_far_down_is_found_for_the_message(path, kind):
    rows = [["# measured", " by hand"]] * 51 + [["a", "y"], ["1", "2"]]
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    if kind == "workbook":
        save_xlsx(path, rows)
    with pytest.raises(ValueError, match=r"line 52, past the limit of 50 .* --skip-lines 1-51"):
        cells(path)
    assert cells(path, skip_lines=["1-51"]) == [["1", "2"]]


def test_a_comment_is_not_listed_as_the_columns(path):
    path.write_text("# measured, by hand, daily\na,b\n1,2\n")
    with pytest.raises(ValueError, match="there are 'a', 'b'"):
        cells(path)


def test_a_mark_in_the_first_row_is_no_reason_to_skip_it(path):
    path.write_text("year,y\n1880,***\n1881,1\n1882,2\n")
    with pytest.raises(ValueError, match=r"use --missing '\*\*\*'$"):
        labels(path)
    assert labels(path, ["***"]) == [None, 1, 2]


@pytest.mark.parametrize("block", [survey.BLOCK, 150])
def test_a_stray_cell_is_refused_before_its_sheet_is_loaded(path, monkeypatch, block):
    monkeypatch.setattr(survey, "BLOCK", block)
    save_xlsx(path, [["a", "y"], [1, 2]], BZ1048576=1)
    with pytest.raises(ValueError, match="reaches row 1,048,576 and column 78"):
        cells(path)
    gap = '<table:table-cell table:number-columns-repeated="77"/>'
    save_ods(path, ["", "a", "y"], ['table:number-rows-repeated="1048574"', gap], ["", gap, "x"])
    with pytest.raises(ValueError, match="reaches row 1,048,576 and column 78"):
        cells(path)


def test_a_far_cell_that_has_only_a_style_does_not_count(path):
    save_xlsx(path, [["a", "y"], [1, 2]])
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file)
    book.active["BZ1048576"].number_format = "0.0"
    book.save(path)
    assert cells(path) == [["1", "2"]]


@pytest.mark.parametrize("top", [b"", b"a,y\n1,2\n"])
@pytest.mark.parametrize("blank", [b"\n" * 2000, b",,,\r\n" * 2000, (b" " * 999 + b"\n") * 200])
def test_endless_blank_lines_are_refused(path, monkeypatch, top, blank):
    monkeypatch.setattr(lines, "MAX_BLANK_LINES", 1000)
    monkeypatch.setattr(lines, "MAX_BLANK_CHARACTERS", 100_000)
    path.write_bytes(gzip.compress(top + blank))
    with pytest.raises(ValueError, match=r"the blank lines from line [13] on are over the limit"):
        cells(path)


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"PAR1\x15"])
def test_a_false_archive_is_not_unpacked_to_its_end(path, monkeypatch, start):
    monkeypatch.setattr(source, "MAX_HELD_BYTES", 10**6)
    path.write_bytes(gzip.compress(start + bytes(3 * 10**6)))
    with pytest.raises(ValueError, match="over the limit of 1 MB"):
        cells(path)


def test_an_absurd_label_or_duration_is_refused(path):
    path.write_text("y\n1\n-1.7e308\n")
    with pytest.raises(ValueError, match=r"line 3, .* over the limit of 1e\+140"):
        labels(path)
    assert labels(path, ["-1.7e308"]) == [1, None]
    for text in ("99999999999999999999y", "9" * 400 + "s", "10001y"):
        with pytest.raises(ValueError, match="at most 10,000 years"):
            Duration.of(text)
