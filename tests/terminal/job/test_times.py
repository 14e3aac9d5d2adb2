"""Times as people write them give what ISO times give, in every command, or else a message."""

import datetime as dt
import io
import os
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, backtest
from streamcp.terminal import main
from tests.slow import slow

JOB = "--target y --bounds 0 100"
HOUR = pd.Timedelta("1h")
HOURS = pd.date_range("2024-05-12 08:00", periods=20, freq="h")
MONTHS = pd.date_range("2022-07-01", periods=20, freq="MS")
QUARTERS = pd.date_range("2020-01-01", periods=20, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=20, freq="W-MON")  # 2020 has a week 53.
DAYS = pd.date_range("2024-12-20", periods=20)


def spelled(times, *formats, ends=None):
    """A column for each format, in which `~` parts the start's codes from the end's."""
    ends = times + HOUR if ends is None else ends
    halves = [form.partition("~")[::2] for form in formats]
    return [
        [t.strftime(first) + end.strftime(second) for t, end in zip(times, ends, strict=True)]
        for first, second in halves
    ]


def early(start):
    return pd.date_range(start, periods=20, freq="MS")


FORMS = {
    "span of hours": (HOURS, "date,hour", spelled(HOURS, "%Y-%m-%d", "%H:%M-~%H:%M"), ""),
    "span of bare hours": (HOURS, "date,hour", spelled(HOURS, "%Y-%m-%d", "%H-~%H"), ""),
    "span in one cell": (HOURS, "at", spelled(HOURS, "%Y-%m-%d %H:%M-~%H:%M"), ""),
    "slot": (HOURS, "at", spelled(HOURS, "%d.%m.%Y %H:%M - ~%d.%m.%Y %H:%M"), ""),
    "Norwegian slot": (HOURS, "at", spelled(HOURS, "%Y-%m-%d Kl. %H-~%H"), ""),
    "rare slot": (HOURS, "at", spelled(HOURS, "%Y/%j:%Hbis~%H"), "--time-format %Y/%j:%Hbis%H"),
    "quarter": (QUARTERS, "year,quarter", [QUARTERS.year, QUARTERS.quarter], ""),
    "year last": (QUARTERS, "quarter,year", [QUARTERS.quarter, QUARTERS.year], ""),
    "quarter by its values": (QUARTERS, "year,n", [QUARTERS.year, QUARTERS.quarter], ""),
    "Q1": (QUARTERS, "year,n", [QUARTERS.year, [f"Q{q}" for q in QUARTERS.quarter]], ""),
    "week": (WEEKS, "Year,WeekOfYear", spelled(WEEKS, "%G", "%V"), ""),
    "week by its values": (WEEKS, "year,n", spelled(WEEKS, "%G", "%V"), ""),
    "week by a format": (WEEKS, "at", spelled(WEEKS, "%G%V"), "--time-format %G%V"),
    "day of the year": (DAYS, "year,doy", [DAYS.year, DAYS.day_of_year], ""),
    "month by its values": (MONTHS, "year,n", [MONTHS.year, MONTHS.month * 1.0], ""),
    "month's name": (MONTHS, "year,month", spelled(MONTHS, "%Y", "%B"), ""),
    "192607": (early("1926-07"), "at", spelled(early("1926-07"), "%Y%m"), ""),
    "1749-01": (early("1749-01"), "at", spelled(early("1749-01"), "%Y-%m"), ""),
}  # fmt: skip


def table(names, columns):
    frame = pd.DataFrame(dict(zip(names.split(","), map(list, columns), strict=True)))
    return frame.assign(y=[7 * i % 11 + i for i in range(len(frame))])


def job(run, frame, options):
    """What `predict`, `learn` and `forecast` say. The later runs have only the state to go by."""
    run("predict", frame[:17], f"{JOB} --no-forest {options}")
    ahead = run("predict", frame[17:].drop(columns="y"))
    judged = [row for i in (19, 17, 18) for row in run("learn", frame[i : i + 1])]
    assert [row["status"] for row in judged] == ["learned"] * 3
    run("forecast", frame[:19], f"--target y --horizon 2 --state f {options}")
    further = run("forecast", frame[19:], "--state f")
    Path("s").unlink()
    Path("f").unlink()
    return [row["forecast"] for row in ahead + judged], [list(row.values()) for row in further]


@pytest.mark.parametrize(
    "form", [name if n % 4 == 0 else slow(name) for n, name in enumerate(FORMS)]
)
def test_a_form_gives_what_iso_gives(run, form):
    times, names, columns, options = FORMS[form]
    expected = job(run, table("t", [times]), "--time t")
    assert job(run, table(names, columns), f"--time {names} {options}") == expected


def test_an_offset_stays_an_offset(run):
    hours = pd.date_range("2024-01-12 04:00", periods=20, freq="h", tz="America/New_York")
    short = [hour.isoformat(" ", "minutes") for hour in hours]
    assert job(run, table("t", [short]), "--time t") == job(run, table("t", [hours]), "--time t")


def test_steps(run):
    _, further = job(run, table("t", [range(1, 21)]), "--time t")
    assert [row[0] for row in further] == ["21", "22"]
    assert len(run("predict", table("t", [range(1498, 1503)]), f"{JOB} --time t")) == 5
    run("predict", "t,y\n2030-01-01,1\n", status=1)
    assert "is not a whole number, as the times before it were" in run.said


def test_the_report_tells_steps_as_steps(run):
    noise = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"t": range(501, 701), "y": noise * 1.2 ** np.arange(-150, 50).clip(0)})
    run("predict", frame, "--target y --bounds -inf inf --time t --no-forest")
    assert "at step 6" in run.said
    findings = run("report", (), "--json --plot fan.svg")
    (series,) = findings["series"].values()
    assert 650 < series["alarms"][0] <= series["last_label"] == 700
    assert findings["horizons"][0]["horizon"] == "1 step"
    assert "1970" not in run("report") + run.out


@pytest.mark.parametrize("command", ["predict", "forecast"])
@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("year,n,y\n2024,1,5\n2024,2,5\n", "year,n", "may be a month, a quarter or a week"),
        ("year,qtr,y\n2024,5,5\n", "year,qtr", "is no quarter of that year"),
        ("year,week,y\n2024,53,5\n", "year,week", "is no week of that year"),
        ("year,week,d,y\n2024,5,1,5\n", "year,week,d", "--time-format"),
        ("t,y\n2024-05-13 04:00-05:00,5\n", "t", "a span of hours or in an offset"),
        ("t,y\n2024-05-13 12:00-13:00,5\n2024-05-13 13:00-05:00,5\n", "t", "as other times did"),
        ("t,y\n2024-05-13 12:00:00-13:00,5\n", "t", "--time-format"),
        ("t,y\n13.05.2024 0 bis 1 Uhr,5\n", "t", "--time-format"),
        ("t,y\n2024-05-13/1830,5\n", "t", "--time-format"),
        ("t,y\n3-Jan,5\n", "t", "has no year"),
        ("t,y\n13/05,5\n", "t", "has no year"),
        ("t,y\n18:30,5\n", "t", "has no date"),
        ("t,y\n3-Jan,5\n", "t --time-format %d-%b", "has no year"),
        ("t,y\n2024,5\n", "t --time-format %Y%q", "%q, which is not one of strptime's"),
        ("t,y\n2024,5\n", "t --time-format %Y%H%p", "needs %I and %p together"),
        ("t,y\n2024-05-21,5\n", "t --time-format %Y-%d-%m", "does not fit --time-format"),
    ],
)
def test_a_time_is_never_guessed(run, command, content, options, message):
    run(command, content, f"{JOB} --time {options}" + " --horizon 1" * (command == "forecast"), 1)
    assert message in run.said
    assert not Path("s").exists()


def test_a_format_needs_a_time_and_can_be_put_aside(run):
    run("predict", "t,y\n2030/001,1\n", f"{JOB} --time-format %Y/%j", 1)
    assert "--time, but none is named" in run.said
    run("predict", "t,y\n2030/001,\n", f"{JOB} --time t --time-format %Y/%j")
    run("learn", "t,y\n2030-01-01,1\n", status=1)
    assert run("learn", "t,y\n2030-01-01,1\n", "--time-format auto")[0]["status"] == "learned"


def test_in_a_pipe_the_hours_own_column_has_spans(run, monkeypatch):
    reader, writer = os.pipe()
    os.write(writer, b"date,hour,y\n2024-05-13,00-01,\n2024-05-13,12-13,\n")
    os.close(writer)
    with open(reader) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert main(f"predict - {JOB} --time date,hour --state s".split()) == 0
    run("learn", "date,hour,y\n2024-05-13,0,1\n2024-05-13,12,2\n")
    assert "2 were learned" in run.said


def test_hours_that_a_sheet_added_up_find_their_rounds(run, capsys):
    run("predict", "t,y\n2030/002,\n", f"{JOB} --time t --time-format %Y/%j")
    book = openpyxl.Workbook()
    book.active.append(["t", "y"])
    book.active.append([dt.datetime(2030, 1, 1, 23, 59, 59, 999000), 4])
    book.save("labels.xlsx")
    assert main(["learn", "labels.xlsx", "--state", "s"]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["status"].tolist() == ["learned"]


def test_the_library_takes_no_span_for_an_offset():
    frame = table("t", spelled(HOURS, "%Y-%m-%d %H:%M-~%H:%M"))
    with pytest.raises(ValueError, match="of a span of hours, give only the start"):
        ConformalForecaster(1, time="t").learn_many(frame, "y")
    with pytest.raises(ValueError, match="of a span of hours, give only the start"):
        backtest(AdaptiveConformalRegressor((0, 100), time="t"), frame, "y")


@pytest.mark.parametrize("name", ["every", "delay"])
def test_minutes_are_not_taken_where_months_were_meant(run, name):
    frame = table("t", [MONTHS])
    run("predict", frame, f"{JOB} --time t --{name} 12m", 1)
    assert "write 12mo for months" in run.said
    assert not Path("s").exists()
    model = AdaptiveConformalRegressor((0, 100), time="t", forest=False)
    with pytest.raises(ValueError, match="write 12mo for months"):
        backtest(model, frame, "y", **{name: "12m"})
    assert model.n_labels == 0
    assert len(backtest(model, table("t", [HOURS]), "y", **{name: "12m"})) == 20


def test_nor_as_a_step(run):
    run("forecast", table("t", [MONTHS]), "--target y --time t --horizon 1 --step 1m", 1)
    assert "write 1mo for months" in run.said


def test_minutes_beside_days(run):
    run("predict", table("t", [DAYS]), f"{JOB} --time t --no-forest --delay 30m")
    assert "warning: delay is 30m, which means minutes" in run.said
    run("predict", "t\n2025-02-01\n2025-02-02\n")
    run("learn", "t,y\n2025-02-02,1\n", "--expire 6m", 1)
    assert "write 6mo for months" in run.said
    assert run("report", (), "--json")["n_open"] == 2


@pytest.mark.parametrize("name", ["-east", "=1+1", "@home", "+x"])
def test_our_own_output_is_matched(run, name):
    frame = table("t", [DAYS]).assign(shop=name)
    run("predict", frame.drop(columns="y").assign(y=None), f"{JOB} --time t --series shop")
    again = frame.assign(shop=pd.read_csv(io.StringIO(run.out))["shop"])
    assert set(again["shop"]) == {f"'{name}"}
    assert {row["status"] for row in run("learn", again[:10])} == {"learned"}
    run("predict", again[10:])
    assert "10 were judged against the forecasts" in run.said
    run("forecast", frame[:19], "--target y --time t --series shop --horizon 1 --state f")
    assert len(run("forecast", again[19:], "--state f")) == 1
    assert "this run settled 1" in run.said
