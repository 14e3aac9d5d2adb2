import csv
import io
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from streamcp.files import load, save
from streamcp.online import AdaptiveConformalRegressor, DefensiveRegressor
from streamcp.terminal import main
from tests.files.saved.specimens import ROWS
from tests.online.streams import calm
from tests.slow import slow

SAVED = Path(__file__).parents[2] / "files" / "saved"
HEADER = "day,hours,form,mark"
LINES = [
    f"2024-01-{i % 28 + 1:02},{x['x0']:.4f},{'AB'[x['x1'] > 0]},{y if i < 200 else 20 - y:.2f}"
    for i, (x, y) in enumerate(calm(300))
]
LINES[70] = LINES[70].rpartition(",")[0] + ","
TARGET = ["--target", "mark", "--bounds", "0", "20"]
MAIN = [sys.executable, "-c", "import sys; from streamcp.terminal import main; sys.exit(main())"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="signals and pipes differ")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def predict(capsys):
    def run(lines, *options, header=HEADER, status=0):
        Path("in.csv").write_text(
            "".join(f"{line}\n" for line in [header, *lines] if line), "utf-8"
        )
        assert main(["predict", "in.csv", *options]) == status
        out, err = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(out))), " ".join(err.split())

    return run


def test_the_output_is_the_librarys(predict):
    rows, _ = predict(LINES, *TARGET, "--group", "form", "--level", "0.8", "--seed", "4")
    model = AdaptiveConformalRegressor((0, 20), confidence_level=0.8, group_by="form", seed=4)
    for line, row in zip(LINES, rows, strict=True):
        _, hours, form, mark = line.split(",")
        x = {"hours": float(hours), "form": form}
        interval = model.predict_one(x, with_interval=True)
        expected = [model.predict_one(x), interval.lower, interval.upper, "", "", "", 0]
        if mark:
            y = float(mark)
            expected[3:6] = y, int(y in interval), model.p_values(x, [y])[0]
            model.learn_one(x, y)
            expected[6] = int(model.drift_detected)
        assert list(row.values()) == list(map(str, expected))
    assert model.alarm.n_alarms == 1


def test_the_summary_agrees_with_the_rows(predict):
    rows, summary = predict(LINES, *TARGET, "--group", "Form", "--keep", "form")
    for form in "AB":
        hits = [int(row["covered"]) for row in rows if row["form"] == form and row["label"]]
        assert f"({sum(hits)} of {len(hits)}) where form is {form}" in summary
    line = 2 + [row["alarm"] for row in rows].index("1")
    assert f"Alarms 1, at line {line} " in summary
    assert "300, of which 299 had a label" in summary
    assert "Numbers hours Categories form Dates, unused day" in summary


def test_a_delayed_label_is_not_used_early(predict):
    changed = [*LINES[:100], LINES[100].rpartition(",")[0] + ",0", *LINES[101:]]
    one, other = (predict(lines, *TARGET, "--delay", "5")[0] for lines in (LINES, changed))
    same = [a["forecast"] == b["forecast"] for a, b in zip(one, other, strict=True)]
    assert same.index(False) == 106


METHODS = [
    [],
    ["--group", "form", "--delay", "7"],
    ["--method", "inductive", "--n-train", "40", "--n-calibration", "30", "--delay", "3"],
]


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("cut", [slow(0), slow(1), 41, slow(203)])
def test_two_runs_give_exactly_the_output_of_one(predict, options, cut):
    whole, _ = predict(LINES, *TARGET, *options)
    first, _ = predict(LINES[:cut], *TARGET, *options, "--state", "state")
    second, _ = predict(LINES[cut:], *TARGET, *options, "--state", "state")
    assert first + second == whole
    assert sum(row["alarm"] == "1" for row in whole) == load("state").alarm.n_alarms > 0


@pytest.mark.parametrize(
    ("header", "rewrite", "options"),
    [
        (HEADER, str, []),
        (None, str, ["--no-header"]),
        (
            " MARK;Form;hours;day",
            lambda line: ";".join(line.split(",")[::-1]).replace(".", ","),
            [],
        ),
        (HEADER + ",note", lambda line: line + ",text", ["--drop", "note"]),
    ],
)
def test_the_state_remembers_the_options_and_takes_another_layout(
    predict, header, rewrite, options
):
    first_options = [*TARGET, "--group", "form", "--level", "0.8", "--drop", "day"]
    whole, _ = predict(LINES, *first_options)
    first, _ = predict(LINES[:150], *first_options, "--state", "state")
    second, _ = predict(map(rewrite, LINES[150:]), "--state", "state", *options, header=header)
    assert first + second == whole


@pytest.mark.parametrize(
    ("options", "header", "message"),
    [
        (["--level", "0.8"], HEADER, "--level 0.8 contradicts the state, which has --level 0.9"),
        (["--method", "inductive"], HEADER, "--method inductive contradicts"),
        (["--group", "form"], HEADER, "which has no --group"),
        (["--delay", "1"], HEADER, "--delay 1 contradicts"),
        (["--seed", "1"], HEADER, "--seed 1 contradicts"),
        (["--bounds", "0", "100"], HEADER, "which has --bounds 0 20"),
        (["--target", "hours"], HEADER, "--target contradicts"),
        (["--drop", "hours"], HEADER, "--drop contradicts"),
        (["--text", "hours"], HEADER, "--text contradicts"),
        (["--stages", "low,high"], HEADER, "--stages contradicts"),
        ([], "day,hours,form,mark,more", "the state has no column 'more'"),
        ([], "day,form,mark", "lacks the column 'hours'"),
    ],
)
def test_a_contradiction_is_refused_and_the_state_untouched(predict, options, header, message):
    predict(LINES[:30], *TARGET, "--state", "state")
    before = Path("state").read_bytes()
    rows, error = predict(LINES[30:], "--state", "state", *options, header=header, status=1)
    assert message in error
    assert (rows, Path("state").read_bytes()) == ([], before)


def test_a_file_that_is_no_state_is_refused_and_untouched(predict):
    Path("notes").write_text("precious")
    save(DefensiveRegressor((0, 20)), "point")
    assert "not a saved model" in predict(LINES, *TARGET, "--state", "notes", status=1)[1]
    assert "conformal regressor" in predict(LINES, *TARGET, "--state", "point", status=1)[1]
    assert "overwrite" in predict(LINES, *TARGET, "--state", "in.csv", status=1)[1]
    assert "no folder" in predict(LINES, *TARGET, "--state", "nowhere/state", status=1)[1]
    assert Path("notes").read_text() == "precious"


def test_a_model_saved_from_python_can_be_the_state(predict):
    save(AdaptiveConformalRegressor((0, 20), confidence_level=0.8), "state")
    expected, _ = predict(LINES, *TARGET, "--level", "0.8")
    assert predict(LINES, "--target", "mark", "--state", "state")[0] == expected


def test_an_inductive_state_of_version_1_goes_on_with_its_settings(predict):
    """It has --stages, --drop, --group, --level 0.8 and --delay 3, and a label that was missing."""
    shutil.copy(SAVED / "models-v1/inductive.state", "state")
    stages = ["low", "mid", "high"]
    lines = [f"today;{x['a']:.3f};{x['form']};{stages[int(y // 7)]}" for x, y in ROWS[50:53]]
    rows, summary = predict(lines, "--state", "state", header="day;a;form;stage")
    assert [float(row["upper"]) for row in rows] == pytest.approx([1.3044, 1.0569, 1.773], abs=1e-4)
    assert [float(row["p_value"]) * 26 for row in rows] == pytest.approx([18, 4, 17])
    assert "level of 80% 100.0% (2 of 2) where form is y" in summary
    assert "after 53 rows" in summary


@pytest.mark.parametrize(("version", "first"), [(1, 10.89699), (2, 11.07535)])
def test_a_state_of_every_version_goes_on(predict, version, first):
    """It was written after the first 50 rows, with --group form --delay 2 --missing None."""
    shutil.copy(SAVED / f"models-v{version}/predict.state", "state")
    lines = [f"{x['a']},{x['b']},{x['form']},{y}" for x, y in ROWS[50:53]]
    rows, _ = predict(lines, "--state", "state", header="a,b,form,mark")
    assert [float(row["upper"]) for row in rows] == pytest.approx(
        [first, 5.81741, 14.15767], abs=1e-4
    )
    assert load("state").n_unmatched == 0


@pytest.mark.parametrize("bad", ["2024-01-01,n/k,A,3", "2024-01-01,1,A,21", "2024-01-01,1"])
def test_a_bad_row_leaves_a_state_that_matches_the_rows_written(predict, bad):
    whole, _ = predict(LINES, *TARGET)
    first, error = predict([*LINES[:100], bad, *LINES[100:]], *TARGET, "--state", "s", status=1)
    assert error.startswith("error: line 102")
    assert error.endswith("s has taken in the rows up to line 101")
    assert first + predict(LINES[100:], "--state", "s")[0] == whole


@pytest.mark.parametrize(("rule", "label"), [("clip", "20.0"), ("skip", "")])
def test_a_label_out_of_bounds_follows_the_rule(predict, rule, label):
    rows, summary = predict(["2024-01-01,1,A,21"], *TARGET, "--out-of-bounds", rule)
    assert rows[0]["label"] == label
    assert f"1 out of bounds were {rule}ped" in summary


def test_kept_text_is_harmless_and_keeps_clear_of_our_columns(predict):
    lines = ["=1+1,[red]\x1b[2J,5", "-3.5,Zoë,6"]
    options = ["--keep", "label,[b]name", "--group", "[b]name", "--text", "label"]
    rows, summary = predict(lines, *TARGET, *options, header="label,[b]name,mark")
    assert [(row["input label"], row["[b]name"], row["label"]) for row in rows] == [
        ("'=1+1", "[red]\\x1b[2J", "5.0"),
        ("-3.5", "Zoë", "6.0"),
    ]
    assert "where [b]name is [red]\\x1b[2J" in summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level", "90"], "between 0 and 1"),
        (["--group", "mark"], "needs a feature"),
        (["--keep", "hour"], "did you mean 'hours'"),
        (["--n-train", "5"], "--method inductive"),
        (["--plot", "picture.doc"], ".png"),
    ],
)
def test_a_mistake_is_named_before_any_output(predict, options, message):
    rows, error = predict(LINES, *TARGET, *options, "--state", "state", status=1)
    assert message in error
    assert (rows, Path("state").exists()) == ([], False)


@pytest.mark.parametrize("n_rows", [0, 300])
def test_the_plot_is_drawn(predict, n_rows):
    predict(LINES[:n_rows], *TARGET, "--plot", "picture.png")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


@posix
@pytest.mark.parametrize("ending", ["interrupt", slow("terminate"), slow("close")])
def test_a_pipe_is_answered_row_by_row_and_can_be_stopped(predict, ending):
    whole, _ = predict(LINES, *TARGET, "--delay", "2")
    command = [*MAIN, "predict", "-", *TARGET, "--delay", "2", "--state", "state"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        answers = []
        for line in [HEADER, *LINES[:40]]:
            print(line, file=process.stdin)
            answers.append(process.stdout.readline())
        if ending == "close":
            process.stdout.close()
            print(LINES[40], file=process.stdin)
        else:
            process.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGTERM)
        assert process.wait() == {"interrupt": 130, "terminate": 143, "close": 141}[ending]
        assert "Traceback" not in process.stderr.read()
    assert [*csv.DictReader(answers), *predict(LINES[40:], "--state", "state")[0]] == whole


@posix
@pytest.mark.slow
def test_an_interrupt_at_full_speed_leaves_a_state_that_matches_the_rows_written(predict):
    Path("long.csv").write_text("\n".join([HEADER, *LINES * 100]))
    command = [*MAIN, "predict", "long.csv", *TARGET, "--state", "state"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        written = [process.stdout.readline() for _ in range(200)]
        process.send_signal(signal.SIGINT)
        written += process.stdout.readlines()
    assert len(written) < 30_000
    assert f"after {len(written) - 1:,} rows in all" in predict([], "--state", "state")[1]
