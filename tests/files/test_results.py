import io

import pytest

from streamcp.files.results import ResultWriter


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
