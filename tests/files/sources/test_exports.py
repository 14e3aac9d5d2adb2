"""Tables as loggers, gradebooks and statistics offices export them."""

import csv
import io

import pytest

from streamcp.terminal import main

LOGGER = "TOA5,station\nTIMESTAMP,AirT,RH\nTS,Deg C,%\n,Avg,Smp\n" + "".join(
    f"2030-05-01 10:{minute},{minute}.5,{minute + 30}\n" for minute in range(10, 15)
)
GRADEBOOK = "Student,Quiz,Exam,Score\nPoints Possible,10,40,(read only)\nA,7,31,76\nB,9,22,62\n"


@pytest.fixture
def predict(tmp_path, capsys):
    def run(content, target, *options, status=0):
        (path := tmp_path / "table.csv").write_text(content, "utf-8")
        bounds = ["--bounds", "0", "1000"]
        assert main(["predict", str(path), "--target", target, *bounds, *options]) == status
        out, err = capsys.readouterr()
        run.rows = list(csv.DictReader(io.StringIO(out)))
        labels = [row["label"] and float(row["label"]) for row in run.rows]
        return " ".join(err.split()) if status else labels

    return run


@pytest.mark.parametrize(
    "content",
    [
        "Hour\t\tTIDAL BARRAGE\tPUMPED STORE\tWAVE ARRAYS\t\t\n1\t\t11\t\t700\t\t1\n",
        "Hour\tTIDAL BARRAGE\tPUMPED STORE\tWAVE ARRAYS\n1\t11\t\t700\t\t1\n",
        "Hour\t\tTIDAL BARRAGE\t\tWAVE ARRAYS\t\tNOTE\n1\t11\t\t\t\t1\t700\n",
    ],
)
def test_tabs_that_only_align_are_not_read_as_cells(predict, content):
    assert "--separator tabs" in predict(content, "WAVE ARRAYS", status=1)
    assert predict(content, "WAVE ARRAYS", "--separator", "tabs") == [1]


def test_a_gap_between_tabs_is_a_missing_value(predict):
    assert predict("\ta\tb\ty\n0\t1\t\t3\n1\t\t2\t4\n", "y") == [3, 4]


def test_rows_under_the_header_are_named_and_can_be_left_out(predict):
    error = predict(LOGGER, "RH", status=1)
    assert "lines 3 and 4 do not look like data" in error
    assert "--skip-lines 3,4" in error
    for lines in ("3,4", "3-4"):
        assert predict(LOGGER, "RH", "--skip-lines", lines) == [40, 41, 42, 43, 44]
    assert "line numbers from 1" in predict(LOGGER, "RH", "--skip-lines", "0", status=1)


@pytest.mark.parametrize("options", [[], ["--missing", "(read only)"], ["--drop", "Score"]])
def test_a_gradebooks_full_marks_are_never_learned(predict, options):
    assert "--skip-lines 2" in predict(GRADEBOOK, "Exam", *options, status=1)
    assert predict(GRADEBOOK, "Exam", "--skip-lines", "2", *options) == [31, 22]


def test_a_state_skips_the_same_rows_but_not_the_same_line_numbers(predict, tmp_path):
    state = "--state", str(tmp_path / "state")
    predict(LOGGER, "RH", "--skip-lines", "3,4", *state)
    second_day = LOGGER.replace("05-01", "05-02")
    assert len(predict(second_day, "RH", *state)) == 5
    third_day = LOGGER.replace("05-01", "05-03").replace("TS,Deg C,%\n,Avg,Smp\n", "")
    assert len(predict(third_day, "RH", *state)) == 5


def test_a_number_can_be_a_name_below_a_title(predict):
    top = '"Source","World data",\n"Updated","2030-01-01",\n\n"Land","Code","2020","2021",\n'
    assert predict(top + '"Aruba","ABW","2021","6",\n"Peru","PER","7","8",\n', "2021") == [6, 8]


@pytest.mark.parametrize("marked", ["31.2 b", "31.2*", "31.2 (e)", "31.2[2]", "31.2 ep"])
def test_footnote_marks_are_read_past_on_request(predict, marked):
    for content in (
        f"a,y\n1,{marked}\n2,:\n3,33 p\n4,: c\n",
        f"y,a\n31.2,{marked}\n:,33 p\n33,4\n,:\n",
    ):
        assert "--footnotes" in predict(content, "y", status=1)
        assert predict(content, "y", "--footnotes") == [31.2, "", 33, ""]
        assert len({row["forecast"] for row in predict.rows}) > 1


@pytest.mark.parametrize("last", ["2030-05-01 10:15", "2030-05-01 10:15\n", "2030-05-01 10:15,3\n"])
def test_a_short_last_row_has_missing_cells(predict, last):
    assert predict("at,a,y\n2030-05-01 10:00,1,2\n" + last, "y") == [2, ""]


def test_a_time_on_its_own_is_a_gap_anywhere(predict):
    assert predict("at,a,y\n2030-05-01 10:00\n2030-05-01 10:15,1,2\n", "y") == ["", 2]


def test_text_that_names_an_encoding_is_only_text(predict):
    predict("note,y\n<meta charset=windows-1252>,1\nZürich €,2\n", "y", "--keep", "note")
    assert predict.rows[1]["note"] == "Zürich €"


def test_only_the_named_line_is_skipped(predict):
    assert predict("x,y\n1,2\n3,4\n1,2\n", "y", "--skip-lines", "2") == [4, 2]


def test_a_note_beside_a_gap_is_no_misalignment(predict):
    assert predict("x\tz\ty\t\n1\t2\t3\t\n1\t\t4\tnote\n", "y") == [3, 4]
