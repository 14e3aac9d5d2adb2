"""A table as people save it gives the rows of the clean one, or a message that names the cause."""

import codecs
import os
import pickle
import sys
import unicodedata
from pathlib import Path

import pytest

from streamcp.data import Bounds
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.examples import read_examples
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.layout import TableLayout
from streamcp.files.sources.lines import MAX_LINE_LENGTH, SAMPLE_BYTES
from tests.files.sources.reading import rows_of

CLEAN = "town,income,final mark\nZürich,1250.5,12.5\nGenève,980,7\nZürich,-3.25,20\n"
ROWS = [
    ({"town": "Zürich", "income": 1250.5}, 12.5),
    ({"town": "Genève", "income": 980}, 7),
    ({"town": "Zürich", "income": -3.25}, 20),
]
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, target="final mark", *, out_of_bounds="error", layout=None, **options):
        with open_table(save(content), TableLayout(target, **layout or {})) as table:
            columns = Columns(table, Bounds(0, 20), **options)
            rows = list(rows_of(table, columns, out_of_bounds))
        read.kinds = columns.kinds()
        return rows

    return read


def in_quotes(text, separator):
    return '"' + text.replace(separator, f'"{separator}"').replace("\n", '"\n"')[:-1]


FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": COMMAS,
    "decimal commas and tabs": COMMAS.replace(";", "\t"),
    "decimal commas in quotes": in_quotes(COMMAS, ";").replace(";", ","),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": COMMAS.replace("1250", "1.250"),
    "thousands spaces": COMMAS.replace("1250", "1\u202f250"),
    "thousands apostrophes": SEMICOLONS.replace("1250", "1'250"),
    "exponents": CLEAN.replace("980", "9.8E+002"),
    "percent signs": CLEAN.replace("12.5", "12.5%").replace(",7", ",7 %"),
    "currency": CLEAN.replace("980", "$980").replace("-3.25", "-€3.25"),
    "a typeset minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("980", "９８０"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "big-endian utf-16": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "every cell in quotes": in_quotes(CLEAN, ","),
    "spaces around cells": CLEAN.replace(",", " , "),
    "a title": "Final mark; autumn, winter\n\n" + CLEAN,
    "a title that is the target's name": "final mark,,\n,,\n" + CLEAN,
    "export details": "Target,final mark\nDate,2024-01-05\n" + CLEAN,
    "a line for Excel": "sep=;\n" + COMMAS,
    "a title in quotes over two lines": '"Marks\nof 2024",,\n' + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n , ,\n"),
    "a rule under the header": CLEAN.replace("mark\n", "mark\n----,-,---\n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "a separator after the data only": CLEAN.replace("20\n", "20,\n"),
    "the target in other letters": CLEAN.replace("final mark", " Final_Mark "),
    "the target over two lines": CLEAN.replace("final mark", '"final\nmark"'),
    "a category with a full stop": CLEAN.replace("Zürich,-", "Zürich.,-"),
    "a category in other letters": CLEAN.replace("Zürich,-", "ZÜRICH ,-"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_rows(read, form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize(
    "word", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", "-", "#N/A", "\\N"]
)
def test_the_usual_spellings_of_missing(read, word):
    rows = read(f"a,b,y\n{word},x,1\n2,{word},{word}\n{word},x,3\n", "y")
    assert rows == [({"b": "x"}, 1), ({"a": 2}, None), ({"b": "x"}, 3)]


def test_more_spellings_of_missing(read):
    rows = read("a;y\n1,5;-200\n-200,0;2\n-200;3\nVoid;4\n", "y", missing=["-200", "void"])
    assert rows == [({"a": 1.5}, None), ({}, 2), ({}, 3), ({}, 4)]


@pytest.mark.parametrize(
    ("content", "options", "value"),
    [
        ("a,y\n1.250,1\n960,2\n", {}, 1.25),
        ("a;y\n1,250;1\n2,500;2\n", {}, 1.25),
        ('a,y\n"1,250",1\n0.5,2\n', {}, 1250),
        ("a;y\n1.250;1\n960;2,5\n", {}, 1250),
        ("a;y\n1.250;1\n960;2\n", {"decimal": ","}, 1250),
        ("a;y\n1.250;1\n960;2\n", {"decimal": "."}, 1.25),
    ],
)
def test_a_mark_before_three_digits_is_read_by_the_evidence(read, content, options, value):
    assert read(content, "y", **options)[0][0] == {"a": value}
    assert read(content.rstrip(), "y", **options)[0][0] == {"a": value}
    header, first, second = content.splitlines()
    assert read(f"{header}\n{second}\n{first}\n", "y", **options)[1][0] == {"a": value}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,y\n1,1\nabc,2\n", "line 3, column 'a': 'abc' is not a number"),
        ("a,y\nabc,1\n1,2\n2,3\n", "line 2 has 'abc' in column 'a', which holds numbers"),
        ("a,y\nx,1\n1,2\nz,3\n2,3\n3,3\n", "most of its values are numbers, but line 2 has 'x'"),
        ("a,y\nkg,\n1,2\n2,3\n", "line 2 has 'kg'"),
        ("a,y\n1,1\ninf,2\n", "line 3, column 'a': 'inf' is not a number"),
        ("a,y\n1,1\n1_0,2\n", "line 3, column 'a': '1_0' is not a number"),
        ("a,y\n1,1\n1e999,2\n", "line 3, column 'a': '1e999' is too large"),
        ("Title\n\na,y\n1,1\n2,absent\n", "line 5, column 'y': the label 'absent' is not a number"),
        ("a,y\n1,21\n", "line 2, column 'y': the label 21 is outside the bounds 0 to 20"),
        ('a,y\n"1,250",1\n', "line 2, column 'a': '1,250' may be 1.25 or 1250.*--decimal"),
        ("a;y\n960;1\n1.250;2\n", "line 3, column 'a': '1.250' may be 1.25 or 1250"),
        ("a;y\n0.5;1\n0,5;1\n1.250;2\n", "line 4, column 'a': '1.250' may be"),
        ("a,y\nx,1\nx,2\nTotal,3\n", "line 4, column 'a': 'Total' looks like a row of totals"),
        ("a,y\n1,5,2\n", "line 2 has 3 cells, but the table has 2 columns"),
        ("a,b,y\n1,5,2\n1,4,2\n7\n1,4,2\n", "line 4 has 1 cell, but the table has 3 columns"),
        ("a,y,b\n1,2,3\n1,2", "line 3 has 2 cells"),
        ('a,y\n"two\nlines",1\n"open,2\n3,3\n', "line 4: a quote is unclosed"),
        ("a,a,y\n1,2,3\n", "line 1: two columns are called 'a'"),
        ("a,yy\n1,2\n", "no single column is called 'y': did you mean 'yy'"),
        ("a;b\n1;2\n", "no single column is called 'y': there are 'a', 'b'"),
        ("", "the table is empty"),
        ("\n,,\n", "the table is empty"),
        (b"PK\x03\x04", "save the table as CSV"),
        ("a,y\n1,2\n".encode("utf-16-le"), "line 1 has a byte that is not text.*--encoding"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, "y")


def test_the_limits_give_a_refusal(read):
    with pytest.raises(ValueError, match="line 2 is over the limit of 1,000,000 characters"):
        read("a,y\n" + "1" * MAX_LINE_LENGTH + ",1\n", "y")
    with pytest.raises(ValueError, match="line 1 is over the limit of 2,001 columns"):
        read(",".join(f"x{j}" for j in range(2001)) + ",y\n", "y")


def test_what_follows_a_long_plain_start_is_utf_8(read):
    n = SAMPLE_BYTES // 1000 + 1
    start = b"a,y\n" + (b"x" * 1000 + b",1\n") * n
    assert read(start + "é,2\n".encode(), "y")[-1] == ({"a": "é"}, 2)
    with pytest.raises(ValueError, match=f"line {n + 2} has a byte that is not text.*--encoding"):
        read(start + b"\xe9,2\n", "y")
    assert read(start + b"\xe9,2\n", "y", layout={"encoding": "cp1252"})[-1] == ({"a": "é"}, 2)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"encoding": "utf-9"}, "no text encoding called 'utf-9'"),
        ({"separator": ";;"}, "a separator is one character"),
    ],
)
def test_a_bad_option_is_named(read, layout, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, layout=layout)


@pytest.mark.parametrize("content", ["1.5,2\n3,4\n", "1,5;2\n3;4\n", "1,5\t2\n3\t4\n"])
def test_a_table_without_a_header(read, content):
    assert read(content, "2", layout={"header": False}) == [({"1": 1.5}, 2), ({"1": 3}, 4)]
    with pytest.raises(ValueError, match="--no-header"):
        read(content, "2")


def test_a_separator_by_name(read):
    assert read("a   y\n 1  2\n", "y", layout={"separator": "space"}) == [({"a": 1}, 2)]


def test_a_row_is_not_taken_for_the_header_that_it_resembles(read):
    assert read(",smokes,y\n0,y,3\n1,n,4\n", "y") == [
        ({"1": 0, "smokes": "y"}, 3),
        ({"1": 1, "smokes": "n"}, 4),
    ]


def test_an_unnamed_column_makes_way_for_one_that_is_called_by_its_position(read):
    assert read(",0,1,y\n7,8,9,3\n", "y") == [({"column 1": 7, "0": 8, "1": 9}, 3)]


@pytest.mark.parametrize(
    "date",
    ["2024-01-05", "5/1/24", "05.01.2024", "20240105 1:00", "18:00", "5 Jan 2024", "Jan 5, 2024"],
)
def test_dates_are_left_out(read, date):
    assert read(f"when;y\n{date};1\n{date};2\n", "y") == [({}, 1), ({}, 2)]
    assert read.kinds["when"] == "date"


def test_a_word_that_starts_like_a_month_is_no_date(read):
    assert read("course,y\nMarketing 101,1\n", "y") == [({"course": "Marketing 101"}, 1)]


def test_it_reports_how_each_column_was_read(read):
    lines = "".join(f"P{n},{n % 3},{'ab'[n % 2]},,x,1\n" for n in range(1200))
    read("who,n,kind,blank,note,y\n" + lines, "y", drop=["Note"])
    assert list(read.kinds.values()) == ["id", "number", "text", "empty", "dropped", "label"]


def test_a_column_declared_text_keeps_numbers_and_words_for_missing(read):
    rows = read("a,y\n01,1\nNA,2\n3+,3\n,4\n", "y", text=["a"])
    assert [row for row, _ in rows] == [{"a": "01"}, {"a": "NA"}, {"a": "3+"}, {}]


def test_a_damaged_byte_is_no_loss_in_a_row_number_only(read):
    lines = "".join(f"{n},{n % 7},1\n" for n in range(1, 31))
    assert read(f"n,a,y\n{lines}\x111,5,1\n32,5,1\n", "y")[-2] == ({"n": 31, "a": 5}, 1)
    for last in ("31,\x115,1\n", "oops,5,1\n"):
        with pytest.raises(ValueError, match=r"line 32, .* is not a number"):
            read(f"n,a,y\n{lines}{last}", "y")


def test_labels_out_of_bounds_are_clipped_or_skipped_on_request(read):
    for rule, labels in [("clip", [0, 20, 20]), ("skip", [None, 20, None])]:
        assert [y for _, y in read("y\n-1\n20\n21\n", "y", out_of_bounds=rule)] == labels


def test_stages_count_from_zero(read):
    rows = read("y\nSevere\nnone\nNA\n", "y", stages=["None", "mild", "severe"])
    assert [label for _, label in rows] == [2, 0, None]
    with pytest.raises(ValueError, match=r"line 2, .*'bad' is not among the --stages"):
        read("y\nbad\n", "y", stages=["none", "mild"])


def test_reading_changes_nothing_until_the_row_is_accepted(save):
    with open_table(save(CLEAN), TableLayout("final mark")) as table:
        columns = Columns(table, Bounds(0, 20))
        (block,) = table
        before = pickle.dumps(columns)
        draft = columns.check(block, "error", Faults(block))
        assert pickle.dumps(columns) == before
        columns.accept(draft)
        assert columns.kinds() == {"town": "text", "income": "number", "final mark": "label"}


def test_a_pipe_gives_each_row_as_it_arrives(monkeypatch):
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        os.set_blocking(reader, False)  # So that looking ahead fails, and does not hang.
        header, *lines = COMMAS.encode().splitlines(keepends=True)
        pipe.write(header)
        with open_table(Path("-"), TableLayout("final mark")) as table:
            rows = rows_of(table, Columns(table, Bounds(0, 20)))
            for line, expected in zip(lines, ROWS, strict=True):
                pipe.write(line)
                assert next(rows) == expected


def test_examples_are_the_rows_with_a_label(save):
    with open_table(save("a,y\n1,5\n2,\n3,25\n4,20\n"), TableLayout("y")) as table:
        examples, n_left_out = read_examples(table, Columns(table, Bounds(0, 20)), "skip")
    assert (examples.labels.tolist(), n_left_out) == ([5, 20], 2)
    with (
        open_table(save("a,y\n"), TableLayout("y")) as table,
        pytest.raises(ValueError, match="no row with a"),
    ):
        read_examples(table, Columns(table, Bounds(0, 20)), "error")
