import json

import numpy as np
import pandas as pd
import pytest

from streamcp.audit import audit, compare
from streamcp.terminal import main
from streamcp.terminal.audit.reading import BLOCK
from tests.slow import slow

RAIN = "rain.csv --target rain --bounds 0 1 --forecast office"
TOWN = "[red]$town$\x1b"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """The office ignores the town, which the app does not. The gauge is read with the label."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    office, is_wet = random.uniform(0.25, 0.75, 900).round(2), random.random(900) < 0.5
    app = (office + np.where(is_wet, 0.2, -0.2)).round(2)
    rain = 1 * (random.random(900) < app)
    columns = {"office": office, "app": app, TOWN: np.where(is_wet, "Ayr", "Rye"), "rain": rain}
    frame = pd.DataFrame(columns | {"gauge": 3.5 * rain})
    frame.to_csv("rain.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(arguments, status=0):
        assert main(["audit", *arguments.split()]) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("spans_blocks", [False, True])
def test_json_has_the_librarys_numbers(run, table, spans_blocks):
    if spans_blocks:  # The first block is honest, so the forecasts fail in the second of three.
        table = table.sample(2 * BLOCK + 100, replace=True, random_state=0, ignore_index=True)
        honest = np.random.default_rng(0).random(len(table)) < table.office
        table["rain"] = table.rain.where(table.index >= BLOCK, 1 * honest)
        table.to_csv("rain.csv", index=False)
    found = json.loads(run(f"{RAIN} --against app --features 3 --lag 1 --level 0.9 --json").out)
    verdict = audit(table.office, table.rain, features=table[[TOWN]], lag=1, confidence_level=0.9)
    result = compare(table.office, table.app, table.rain, confidence_level=0.9, lag=1)
    assert (found["p_value"], found["diagnosis"]) == (verdict.p_value[-1], verdict.diagnosis)
    assert found["failed_at"] == np.argmax(verdict.p_value <= 0.1) + 1
    assert found["failed_at"] // BLOCK == spans_blocks
    assert (found["lower"], found["upper"]) == (result.lower[-1], result.upper[-1])
    assert found["findings"][0]["features"] == [TOWN]


def test_no_column_is_a_feature_unless_it_is_asked_for(run):
    shown = " ".join(run(RAIN).out.split())
    assert "No evidence against the forecasts in 900 rounds" in shown
    assert "Not used: app, [red]$town$\\x1b, gauge." in shown
    found = json.loads(run(f"{RAIN} --all-features --drop gauge --json").out)
    assert (found["features"], found["p_value"] < 1e-6) == (["app", TOWN], True)


@pytest.mark.parametrize("width", [30, 80])
def test_the_screen_has_the_verdict_the_capital_and_the_calibration(run, monkeypatch, width):
    monkeypatch.setattr("streamcp.terminal.console.stdout.width", width)
    out = run(f"{RAIN} --features 3 --against app").out
    assert max(map(len, out.splitlines())) <= width
    for part in ("fail the audit", "[red]$town$\\x1b was", "Better: app", "20┤", "Calibration"):
        assert part in " ".join(out.split())
    assert "\x1b" not in out


@pytest.mark.parametrize("options", ["", "--against app", "--quantile 0.5 --against app"])
@pytest.mark.parametrize("n_rows", [slow(1), 900])
def test_a_figure(run, table, tmp_path, options, n_rows):
    table[:n_rows].to_csv("rain.csv", index=False)
    run(f"{RAIN} {options} --plot audit.svg")
    picture = (tmp_path / "audit.svg").read_text()
    assert "Calibration" in picture
    assert ("office less app" in picture) == bool(options)


def test_the_output_of_predict_needs_only_bounds_and_never_leaks_its_label(run, capsys, tmp_path):
    assert main(["predict", "rain.csv", "--target=app", "--bounds", "0", "1", "--keep=office"]) == 0
    (tmp_path / "out.csv").write_text(capsys.readouterr().out)
    found = json.loads(run("out.csv --bounds 0 1 --all-features --json").out)
    assert (found["n_labelled"], found["features"]) == (900, ["office", "lower", "upper"])
    assert "not known before the label" in run("out.csv --bounds 0 1 --features covered", 1).err


def test_a_quantile_finds_its_column_and_is_compared_by_pinball_loss(run, table):
    table.rename(columns={"office": "q0.9", "rain": "label"}).to_csv("q.csv", index=False)
    found = json.loads(run("q.csv --bounds 0 1 --quantile 0.9 --against app --json").out)
    assert (found["forecast"], found["loss"]) == ("q0.9", "pinball")
    assert found["p_value"] == audit(table.office, table.rain, quantile=0.9).p_value[-1]
    assert "give --quantile 0.9" in run("q.csv --bounds 0 1 --forecast q0.9").err


def test_gaps_words_for_labels_and_faults_in_unused_columns(run, tmp_path):
    rows = "office;rain;note\n0,5;yes;1\n;no;oops\n0,2;;2\n0,1;no;3\n"
    (tmp_path / "odd.csv").write_text(rows)
    out, err = run("odd.csv --target rain --stages no,yes --forecast office --json")
    assert (json.loads(out)["n_rounds"], json.loads(out)["n_labelled"]) == (4, 2)
    assert "left out 2 of 4 rows" in err


@pytest.mark.parametrize(("rule", "n_labelled", "mean"), [("clip", 2, 0.75), ("skip", 1, 0.5)])
def test_a_forecast_outside_the_bounds_follows_the_rule(run, tmp_path, rule, n_labelled, mean):
    (tmp_path / "rain.csv").write_text("office,rain\n0.5,1\n30,0\n")
    error = run(RAIN, 1).err
    assert "line 3, column 'office': the forecast 30 is outside" in error
    assert "per cent" in error
    found = json.loads(run(f"{RAIN} --out-of-bounds {rule} --json").out)
    assert (found["n_labelled"], found["calibration"][0]["forecast"]) == (n_labelled, mean)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("rain.csv --bounds 0 1", "--target"),
        ("rain.csv --bounds 0 1 --target rain", "--forecast"),
        ("rain.csv --target rain --forecast office", "--bounds"),
        ("rain.csv --target rain --forecast office --bounds 0 inf", "finite"),
        ("rain.csv --bounds 0 1 --target rain --forecast ofice", "did you mean 'office'"),
        ("rain.csv --bounds 0 1 --target rain --forecast 3", "line 2"),
        (f"{RAIN} --against rain", "different columns"),
        (f"{RAIN} --features rain", "not known before"),
        (f"{RAIN} --drop office", "--drop leaves out"),
        (f"{RAIN} --loss absolute", "--against"),
        (f"{RAIN} --features app --all-features", "either"),
        (f"{RAIN} --quantile 90", "between 0 and 1"),
        (f"{RAIN} --missing 0 --missing 1", "no row has both"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(run, arguments, named):
    out, err = run(arguments, 1)
    assert (out, err.count("\n")) == ("", 1)
    assert named in err


def test_a_quantile_needs_no_bounds(run, table):
    found = json.loads(run("rain.csv --target gauge --forecast office --quantile 0.9 --json").out)
    verdict = audit(table.office, table.gauge, (-np.inf, np.inf), quantile=0.9)
    assert found["p_value"] == verdict.p_value[-1]
