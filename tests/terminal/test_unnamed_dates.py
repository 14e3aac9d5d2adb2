"""A column of dates that no option names never lets rows be taken in a wrong order."""

import io

import numpy as np
import pandas as pd
import pytest

from streamcp.terminal import main

DAYS = pd.date_range("2030-01-01", periods=60)
NEWEST_FIRST = pd.DataFrame({"date": DAYS, "y": np.arange(60)})[::-1]
FORECAST, PREDICT = "forecast --target y --horizon 1", "predict --target y --bounds 0 99"


@pytest.fixture
def run(tmp_path, capsys):
    def run(frame, options, status=0, **writing):
        frame.to_csv(tmp_path / "t.csv", index=False, **writing)
        command, *words = options.split()
        assert main([command, str(tmp_path / "t.csv"), *words]) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


@pytest.mark.parametrize("command", [FORECAST, f"{FORECAST} --validate 3", PREDICT])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d", "%b %d, %Y", "%s"])
def test_a_table_with_the_newest_first_is_asked_for_its_time(run, command, form):
    error = run(NEWEST_FIRST, command, 1, date_format=form)
    assert "the column 'date'" in error
    assert "--time" in error


@pytest.mark.parametrize("period", ["M", "Q", "Y"])
def test_periods_are_dates_too(run, period):
    periods = pd.period_range("1950", periods=60, freq=period)[::-1]
    assert "--time" in run(NEWEST_FIRST.assign(date=periods), f"{FORECAST} --validate 3", 1)


def test_with_the_time_named_or_dropped_it_is_forecast(run):
    named = pd.read_csv(io.StringIO(run(NEWEST_FIRST, f"{FORECAST} --time date")))
    dropped = pd.read_csv(io.StringIO(run(NEWEST_FIRST[::-1], f"{FORECAST} --drop date")))
    assert [named["forecast"].item(), dropped["forecast"].item()] == pytest.approx([60, 60], abs=1)


def test_predict_takes_dates_in_no_order_as_a_plain_column(run):
    assert len(run(NEWEST_FIRST.sample(frac=1, random_state=0), PREDICT).splitlines()) == 61


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d", "%Y-%m"])
def test_the_audit_takes_rising_dates_and_refuses_any_others(run, form):
    months = pd.date_range("2030-01-01", periods=30, freq="MS")
    labels = np.random.default_rng(0).normal(size=30)
    table = pd.DataFrame({"date": months, "q0.5": 0.0, "label": labels})
    assert "No evidence" in run(table, "audit", date_format=form)
    assert "No evidence" in run(table[::-1], "audit --drop date")
    assert "run backwards at line 3" in run(table[::-1], "audit", 1, date_format=form)
    panel = pd.concat([table, table]).sort_values("date")
    assert "repeats a date at line 3" in run(panel, "audit", 1, date_format=form)
    assert "No evidence" in run(panel, "audit --lag 1", date_format=form)


WEEKS = pd.DataFrame(
    {
        "date": pd.date_range("2030-01-01", periods=60, freq="7D"),
        "q0.5": 0.0,
        "label": np.random.default_rng(0).normal(size=60),
    }
)


@pytest.mark.parametrize("name", ["date", "order_date", "OrderDate"])
@pytest.mark.parametrize("lag", [0, 1])
def test_a_lag_allows_for_only_so_many_rows_of_a_date(run, name, lag):
    panel = pd.concat([WEEKS] * 3).sort_values("date").rename(columns={"date": name})
    error = run(panel, f"audit --lag {lag}", 1, date_format="%Y%m%d")
    assert f"repeats a date at line {3 + lag}" in error


def test_the_audit_takes_a_year_as_a_feature_or_beside_a_date(run):
    dates = WEEKS["date"].dt
    assert "No evidence" in run(WEEKS.assign(year=dates.year, month=dates.to_period("M")), "audit")
    cars = WEEKS.drop(columns="date").assign(year=2000 + np.arange(60) % 7)
    assert "No evidence" in run(cars, "audit --features year")


def test_the_output_of_predict_is_audited_with_its_dates_unless_it_was_turned_round(run):
    people = NEWEST_FIRST.sample(frac=1, random_state=0)
    output = pd.read_csv(io.StringIO(run(people, f"{PREDICT} --keep date")))
    assert "60 rounds" in run(output, "audit")
    assert "newest dates first" in run(output.sort_values("date")[::-1], "audit", 1)
