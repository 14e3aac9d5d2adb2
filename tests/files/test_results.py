import csv
import io
import json

import numpy as np
import pytest

from streamcp.files import results
from streamcp.files.results import JsonLinesWriter, ResultWriter
from streamcp.files.sources.cells import StoredNumber


def written(names, *rows):
    file = io.StringIO()
    writer = ResultWriter(file, names)
    for row in rows:
        writer.write(row)
    return file.getvalue()


def test_numbers_keep_every_digit_and_truth_is_a_number():
    text = written("abcde", [-0.1 - 0.2, True, False, None, "x, y"])
    assert text == 'a,b,c,d,e\n-0.30000000000000004,1,0,,"x, y"\n'


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("+A1", "'+A1"),
        ("-2.5e3", "-2.5e3"),
        ("\x1b[2J\r", "\\x1b[2J\\r"),
    ],
)
def test_text_is_never_a_formula_or_an_escape(text, cell):
    assert written([text], [text]) == f"{cell}\n{cell}\n"


NAMES = ["{text}", "number", "count", "truth", "mixed"]
COLUMNS = [
    ["=1+1", 'a "b", c', None, "é\n", "=1+1"],
    np.array([0.1 + 0.2, np.nan, -0.0, np.inf, 0.0]),
    np.array([1, 2, 1, -7, 2**60]),
    np.array([True, False, True, True, False]),
    [1, 1.0, True, StoredNumber("1"), "1"],
]


def in_columns(kind, names, columns, **options):
    file = io.StringIO()
    kind(file, names).write_columns(columns, **options)
    return file.getvalue()


@pytest.mark.parametrize("block_rows", [2, 100])
@pytest.mark.parametrize("kind", [ResultWriter, JsonLinesWriter])
def test_columns_are_written_as_their_rows_are(monkeypatch, kind, block_rows):
    monkeypatch.setattr(results, "BLOCK_ROWS", block_rows)
    file = io.StringIO()
    writer = kind(file, NAMES)
    for row in zip(*(np.array(column, object).tolist() for column in COLUMNS), strict=True):
        writer.write(value if value == value else None for value in row)
    assert in_columns(kind, NAMES, COLUMNS) == file.getvalue()


def test_the_columns_can_be_read_back():
    rows = list(csv.reader(io.StringIO(in_columns(ResultWriter, NAMES, COLUMNS))))
    assert rows[1:3] == [
        ["'=1+1", "0.30000000000000004", "1", "1", "1"],
        ['a "b", c', "", "2", "0", "1.0"],
    ]
    lines = in_columns(JsonLinesWriter, NAMES, COLUMNS).splitlines()
    assert lines[3] == json.dumps(dict(zip(NAMES, ["é\n", None, -7, True, 1], strict=True)))


def test_whole_numbers_are_bare_on_request_and_a_lone_gap_keeps_its_line():
    column = np.array([3.0, 2.5, np.nan, 1e20, -np.inf])
    text = in_columns(ResultWriter, "a", [column], bare_integers=True)
    assert text == 'a\n3\n2.5\n""\n1e+20\n-inf\n'
    assert in_columns(ResultWriter, "a", [[]]) == "a\n"
