"""Each kind of file gives the rows of the same table as CSV."""

import datetime as dt
import gzip
import json

import openpyxl
import pandas as pd
import pytest

from streamcp.data import Bounds
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.layout import TableLayout
from tests.files.sources.reading import rows_of

NAMES = ["day", "town", "rate", "mark"]
VALUES = [
    [dt.datetime(2030, 5, 1, 10), "Zürich", 1.234, 12.5],
    [dt.datetime(2030, 5, 2, 10), "Genève", 960, None],
    [dt.datetime(2030, 5, 3, 10), None, 0.3, 20],
]
ROWS = [
    ({"town": "Zürich", "rate": 1.234}, 12.5),
    ({"town": "Genève", "rate": 960}, None),
    ({"rate": 0.3}, 20),
]
FRAME = pd.DataFrame(VALUES, columns=NAMES)
SPARSE = "".join(
    json.dumps({n: v for n, v in zip(NAMES, row, strict=True) if v is not None}, default=str) + "\n"
    for row in VALUES
)


def read(path, target="mark", decimal=None, **layout):
    with open_table(path, TableLayout(target, **layout)) as table:
        return list(rows_of(table, Columns(table, Bounds(0, 20), decimal=decimal)))


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


WRITERS = {
    "gzip": lambda path: FRAME.to_csv(path, index=False, compression="gzip"),
    "gzip of cp1252": lambda path: FRAME.to_csv(
        path, index=False, compression="gzip", encoding="cp1252"
    ),
    "json lines": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "sparse json lines": lambda path: path.write_text(SPARSE),
    "gzip of json lines": lambda path: path.write_bytes(gzip.compress(SPARSE.encode())),
    "workbook": lambda path: save_workbook(path, marks=[NAMES, *VALUES]),
    "workbook with a title and notes": lambda path: save_workbook(
        path,
        notes=[["About"]],
        marks=[["Marks", 2030], [], *([None, *r] for r in [NAMES, *VALUES])],
    ),
    "parquet": lambda path: FRAME.astype({"rate": "float32"}).set_axis([7, 3, 5]).to_parquet(path),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_is_known_by_its_content(tmp_path, kind):
    WRITERS[kind](tmp_path / "table.csv")
    assert read(tmp_path / "table.csv") == ROWS


@pytest.mark.parametrize("kind", ["json lines", "workbook", "parquet"])
def test_a_stored_number_has_no_thousands(tmp_path, kind):
    WRITERS[kind](tmp_path / "table")
    assert read(tmp_path / "table", decimal=",") == ROWS


@pytest.mark.parametrize("kind", ["gzip", "workbook", "parquet", "json lines"])
def test_a_file_that_is_cut_short_is_named(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "table")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"damaged|line 3 is not a JSON object"):
        read(path)


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    save_workbook(path := tmp_path / "marks.xlsx", May=[NAMES, *VALUES], June=[NAMES, VALUES[2]])
    with pytest.raises(ValueError, match="choose one of 'May', 'June' with --sheet"):
        read(path)
    assert read(path, sheet="june") == read(path, sheet="3") == ROWS[2:]
    with pytest.raises(ValueError, match="no sheet is called 'July'"):
        read(path, sheet="July")


def test_a_workbooks_lines_are_its_rows(tmp_path):
    save_workbook(
        path := tmp_path / "marks.xlsx", marks=[[], NAMES, ["", "", "%", "points"], *VALUES]
    )
    with pytest.raises(ValueError, match="--skip-lines 3"):
        read(path)
    assert read(path, skip_lines=["3"]) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"mark": 1}]', "no list around them"),
        ('{\n  "mark": 1\n}', "line 1 is not a JSON object"),
        ('{"mark": 1}\n{"mark": 2, "a": [1]}', "line 2, column 'a': .* not a list"),
        (
            '{"a": 1, "mark": 1}\n{"mark": 2, "a": Infinity}',
            "line 2, column 'a': 'inf' is too large",
        ),
        ('{"marks": 1}', "did you mean 'marks'"),
    ],
)
def test_a_fault_in_json_is_named(tmp_path, content, message):
    (path := tmp_path / "rows.jsonl").write_text(content)
    with pytest.raises(ValueError, match=message):
        read(path)
