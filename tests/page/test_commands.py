"""`--html` on `forecast` and `report`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.page import writing
from streamcp.terminal import main
from tests.page.reading import MONTHS, Written, shops
from tests.terminal.job.farms import DAILY, day, farms, until, weather

ROWS = shops()
STATES = sorted(Path(__file__).parents[1].glob("files/saved/models-v*/*.state"))
FORECAST = "forecast rows.csv --target sales --time month --series store,item --horizon 3"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)

    def run(command, status=0):
        assert main(command.split()) == status
        out, err = capsys.readouterr()
        return out if status == 0 else " ".join(err.split())

    return run


def table(text):
    return pd.read_csv(io.StringIO(text))


def assert_shows(rows, expected, columns=("forecast", "lower", "upper")):
    """The table and the page each round in their own way."""
    for column in columns:
        assert list(rows[column]) == pytest.approx(list(expected[column]), rel=0.002)


def test_a_forecast_without_a_state(run):
    out = run(f"{FORECAST} --quantiles 0.9 --html page.html")
    assert out == run(f"{FORECAST} --quantiles 0.9")
    page = Written("page.html")
    assert page.text("h1") == "Forecast of sales"
    assert_shows(page.rows("north, 1"), table(out)[:3], ["forecast", "lower", "upper", "q0.9"])
    assert "No track record yet" in page.text("#record")


def test_totals_and_plans_set_its_levels(run):
    out = run(f"{FORECAST} --total-by item --total-over 3 --html page.html")
    page = Written("page.html")
    assert [level["name"] for level in page.page["levels"]] == ["total", "item", "store, item"]
    assert_shows(page.rows("1"), table(out)[:1])
    out = run(f"{FORECAST} --plan all --plan store --html page.html")
    page = Written("page.html")
    assert list(page.series) == ["All series together", "south", "north"]
    assert_shows(page.rows("All series together"), table(out)[:3], ["plan", "forecast"])


def test_a_validation_stands_beside_the_plan(run):
    tried = table(run(f"{FORECAST} --validate 3 --html page.html --summary with.json"))
    page = Written("page.html")
    assert_shows(page.rows("north, 1"), table(run(FORECAST))[:3])
    assert_shows(page.rows("north, 1", "tried"), tried[-12:-9], ["forecast", "label"])
    error = (tried["forecast"] - tried["label"]).abs().mean()
    assert float(page.text("#record dd").split()[0]) == pytest.approx(error, rel=0.01)
    run(f"{FORECAST} --validate 3 --summary without.json")
    assert Path("with.json").read_text() == Path("without.json").read_text()


def test_a_validation_without_times_is_drawn_only_where_its_steps_are_the_series(run):
    ROWS[10:].drop(columns="month").to_csv("rows.csv", index=False)
    run(f"{FORECAST.replace('--time month', '')} --validate 2 --html page.html")
    page = Written("page.html")
    assert page.rows("north, 1", "tried").empty  # The validation moved it to end with the others.
    assert list(page.rows("north, 2", "tried").index) == [46, 47, 48]


def test_a_validation_with_features_has_no_plan_and_says_what_it_knew(run):
    ROWS.assign(price=np.arange(len(ROWS)) % 5).to_csv("rows.csv", index=False)
    tried = table(run(f"{FORECAST} --validate 2 --total-by store --html page.html"))
    page = Written("page.html")
    assert "has no plan, since that needs the next values" in page.text("#plan")
    assert "From a trial on the past: 12 totals" in page.text("#record")
    assert "knew the real future of price" in page.text("#record")
    assert page.rows("south").empty
    assert_shows(page.rows("south", "tried"), tried[-3:], ["forecast", "label"])


def test_a_validation_of_years_has_no_plan_if_the_horizon_ends_before_the_year(run):
    run(f"{FORECAST} --validate 2 --total-over 1y --html page.html")
    assert "do not reach the end of a total" in Written("page.html").text("#plan")


def test_a_what_if_with_adjustments_says_so(run):
    ROWS.assign(price=np.arange(len(ROWS)) % 5).to_csv("rows.csv", index=False)
    later = ROWS[ROWS["month"] < MONTHS[3]].drop(columns="sales").assign(price=2)
    later.assign(month=later["month"] + pd.DateOffset(years=4)).to_csv("if.csv", index=False)
    Path("adjust.csv").write_text("store,month,add\nnorth,2031-01-01,50\n")
    out = run(f"{FORECAST} --what-if if.csv --adjust adjust.csv --html page.html")
    page = Written("page.html")
    assert page.text("h1") == "What-if forecast of sales"
    assert_shows(page.rows("north, 1"), table(out)[:3], ["forecast", "unadjusted"])
    names = [name for name, _, _ in page.series["north"]["parts"]]
    assert names == ["level", "trend", "season", "price", "adjustment"]


def test_the_report_of_a_state_of_forecast(run):
    ROWS[ROWS["month"] < MONTHS[-2]].to_csv("rows.csv", index=False)
    first = table(run(f"{FORECAST} --state s"))
    run("report --state s --html page.html")
    page = Written("page.html")
    assert "No track record yet" in page.text("#record")
    assert_shows(page.rows("north, 1"), first[:3])
    assert list(page.rows("north, 1", "history")["label"]) == list(ROWS["sales"][:46])

    ROWS.to_csv("rows.csv", index=False)
    run(f"{FORECAST} --state s --html forecast.html")
    state = Path("s").read_bytes()
    findings = json.loads(run("report --state s --json --html page.html"))
    assert Path("s").read_bytes() == state
    page = Written("page.html")
    assert page.text("#record dd") == f"{findings['error']:.3g} {findings['naive']['error']:.3g}"
    assert page.text("#record") == Written("forecast.html").text("#record")
    assert_shows(page.rows("north, 1", "tried"), first[:2])


def test_the_report_of_a_state_of_predict_names_a_silent_series(run):
    rows = farms(8)
    is_lost = (rows["farm"] == "west") & (rows["at"] >= "2030-01-05")
    until(rows.assign(power=rows["power"].mask(is_lost)), 7).to_csv("a.csv", index=False)
    weather(day(rows, 8)).to_csv("b.csv", index=False)
    run(f"predict a.csv {DAILY} --state s")
    run("predict b.csv --state s")
    run("report --state s --html page.html")
    page = Written("page.html")
    assert next(iter(page.series)) == "west"
    assert "Silent west: No actual value has come since 4 Jan 2030, 21:00" in page.text(
        "#attention"
    )
    assert page.rows("north").index[-1] == "2030-01-08 21:00:00"
    run("report --state s --series north --html page.html")
    page = Written("page.html")
    assert list(page.series) == ["north"]
    assert "west" not in page.text("main")


@pytest.mark.parametrize("n_rows", [1, 60])
def test_the_report_of_a_state_without_a_time(run, n_rows):
    x = np.random.default_rng(0).uniform(0, 10, n_rows).round(2)
    pd.DataFrame({"x": x, "y": x + 1}).to_csv("a.csv", index=False)
    out = table(run("predict a.csv --target y --bounds 0 inf --state s"))
    run("report --state s --html page.html")
    tried = Written("page.html").rows("all", "tried")
    assert list(tried.index) == list(range(1, n_rows + 1))
    assert list(tried["label"]) == pytest.approx(list(out["label"]), abs=1e-3)
    assert tried["upper"].iloc[0] == "inf"


@pytest.mark.parametrize("state", STATES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_report_of_a_state_that_a_release_saved(run, state):
    Path("s").write_bytes(state.read_bytes())
    findings = json.loads(run("report --state s --json --html page.html"))
    assert set(Written("page.html").series) == set(findings["series"])


@pytest.mark.parametrize(
    "options",
    [
        "--html rows.csv",
        "--html s --state s",
        "--html out --summary out",
        "--html a.svg --plot a.svg",
        "--html other.csv --adjust other.csv",
        "--html other.csv --what-if other.csv",
        "--html other.csv --holidays other.csv",
    ],
)
def test_it_overwrites_no_other_file(run, options):
    Path("other.csv").write_text("kept")
    assert "would overwrite another" in run(f"{FORECAST} {options}", status=1)
    assert Path("other.csv").read_text() == "kept"


def test_a_page_that_cannot_be_made_is_refused_before_any_work(run, monkeypatch):
    Path("s").write_text("kept")
    assert "would overwrite another" in run("report --state s --html s", status=1)
    assert "there is no folder" in run("forecast lacking.csv --html no/page.html", status=1)
    monkeypatch.setattr(writing, "find_spec", lambda name: None)
    assert "`plot` extra" in run("forecast lacking.csv --html page.html", status=1)
    assert "`plot` extra" in run("report --state lacking --html page.html", status=1)
