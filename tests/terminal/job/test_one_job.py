"""Every command takes every state, and each run says what needs attention."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.files import load
from streamcp.online import ConformalForecaster

PLACING = "--target y --time at --series shop"
FIRST = {
    "forecast": f"{PLACING} --horizon 7",
    "predict": f"{PLACING} --bounds 0 inf --every 1d --no-forest",
}
either_state = pytest.mark.parametrize("maker", FIRST)


def shops(n_days=100):
    days = pd.date_range("2030-01-01", periods=n_days)
    frame = pd.DataFrame([(at, shop) for at in days for shop in "abc"], columns=["at", "shop"])
    usual = frame["shop"].map({"a": 1000, "b": 100, "c": 200}) * (
        1 + 0.4 * (frame["at"].dt.day_of_week == 5)
    )
    return frame.assign(y=(usual * np.random.default_rng(0).normal(1, 0.04, len(frame))).round(1))


def day(frame, number):
    return frame[3 * number : 3 * number + 3]


def a_day(run, maker, rows):
    """The daily job of that command, with labels for these rows. Returns its summary."""
    if maker == "predict":
        run("predict", rows.drop(columns="y"))
    run("learn" if maker == "predict" else "forecast", rows, "--summary summary.json")
    return json.loads(Path("summary.json").read_text())


@either_state
@pytest.mark.parametrize("factor", [5, 0])
def test_a_surprise_heads_the_summary(run, maker, factor):
    frame = shops()
    run(maker, frame[:-3], FIRST[maker])
    rows = day(frame, 99).copy()
    rows.loc[rows["shop"] == "b", "y"] *= factor
    first, *others = a_day(run, maker, rows)["surprises"]
    assert run.said.split("Surprise ")[1].startswith("b at 2030-04-10 was")
    assert run.said.index("Surprise") < run.said.index("Coverage")
    assert (first["series"], first["time"][:10], first["label"]) == (
        "b",
        "2030-04-10",
        rows["y"].iloc[1],
    )
    assert first["forecast"] == pytest.approx(100, rel=0.1)
    assert first["p_value"] < 0.001 < others[0]["p_value"] <= others[1]["p_value"]


@either_state
def test_the_alarm_rings_when_a_series_halves(run, maker):
    frame = shops()
    frame.loc[(frame["shop"] == "b") & (frame.index >= 3 * 92), "y"] /= 2
    run(maker, frame[: 3 * 88], FIRST[maker])
    summaries = [a_day(run, maker, day(frame, number)) for number in range(88, 100)]
    assert [alarm["series"] for summary in summaries for alarm in summary["alarms"]] == ["b"]
    streak = summaries[-1]["streaks"][0]
    assert (streak["series"], streak["n_labels"]) == ("b", 8)
    assert streak["share"] == pytest.approx(-0.5, abs=0.05)
    assert "Too high b since 2030-04-03: 8 labels have been" in run.said
    series = run("report", options="--json")["series"]
    assert [name for name in series if series[name]["alarms"]] == ["b"]
    if maker == "forecast":
        assert {summary["moves"][0]["series"] for summary in summaries[5:7]} == {"b"}


def test_python_has_the_same_as_frames():
    frame = shops()
    frame.loc[298, "y"] = 0
    model = ConformalForecaster(7, time="at", series="shop")
    assert model.briefing().surprises.empty
    for rows in (frame[:-3], frame[-3:]):
        model.learn_many(rows, "y")
        model.forecast_distribution()
    surprises, streaks, alarms, moves = model.briefing()
    assert surprises.iloc[0][["shop", "at", "label"]].tolist() == [
        "b",
        pd.Timestamp("2030-04-10"),
        0,
    ]
    assert (len(surprises), len(streaks), len(alarms)) == (3, 0, 0)
    assert list(moves.columns) == ["shop", "at", "before", "forecast", "widths"]


@either_state
def test_the_baseline_is_the_seasonal_naive_forecast(run, maker):
    frame = shops()
    run(maker, frame[: 3 * 93], FIRST[maker])
    before = run("report", options="--json")
    a_day(run, maker, frame[3 * 93 :])
    findings = run("report", options="--json")
    errors = frame.groupby("shop")["y"].diff(7).abs()
    if maker == "forecast":
        assert findings["naive"]["error"] == pytest.approx(errors[3 * 93 :].mean())
    else:
        assert (
            before["naive"]["error"]
            < 1.6 * errors.mean()
            < frame.groupby("shop")["y"].diff().abs().mean()
        )
    assert None not in findings["naive"].values()
    run("report", options="--plot fans.png")
    assert Path("fans.png").stat().st_size > 10_000


@either_state
def test_every_command_takes_every_state(run, maker):
    frame = shops()
    run(maker, frame[: 3 * 90], FIRST[maker])
    ahead = run("forecast", day(frame, 90), "--horizon 7")
    assert [row["at"] for row in ahead[:2]] == ["2030-04-02", "2030-04-03"]
    judged = run("learn", day(frame, 91))
    assert [row["status"] for row in judged] == ["learned"] * 3
    issued = [float(row["forecast"]) for row in ahead[::7]]
    assert [float(row["forecast"]) for row in judged] == pytest.approx(issued, rel=0.005)
    assert [row["status"] for row in run("learn", day(frame, 91))] == ["repeated"] * 3

    rows = run("predict", frame[3 * 92 : 3 * 95])
    labels = [float(row["label"]) for row in rows]
    assert [float(row["forecast"]) for row in rows] == pytest.approx(labels, rel=0.25)
    run("forget", options="--at 2030-04-05")
    assert "Taken back 3 labels" in run.said
    assert load("s").panel.memory.histories.lengths.tolist() == [94] * 3


def test_a_label_with_no_round_enters_the_history_and_no_score(run):
    frame = shops()
    run("predict", frame[: 3 * 90], FIRST["predict"])
    coverage = load("s").coverage
    assert [row["status"] for row in run("learn", day(frame, 90))] == ["unmatched"] * 3
    assert (load("s").coverage, load("s").n_labels) == (coverage, 270)
    rows = run("predict", day(frame, 91).drop(columns="y"), "--origins")
    assert {row["origin"] for row in rows} == {"2030-04-01 00:00:00"}


def test_an_option_means_the_same_in_every_command(run):
    frame = shops(40).assign(floor=1)
    keys = "--target y --time at --series shop,floor"
    by_days, by_steps = (
        run("predict", frame, f"{keys} --bounds 0 inf --no-forest --every {every} --state {every}")
        for every in ("2d", "2")
    )
    assert by_days == by_steps
    assert set(run("report", options="--json --state 2")["series"]) == {"a, 1", "b, 1", "c, 1"}
    Path("0.csv").write_text(frame.to_csv(index=False))
    tried = []
    for every in ("7", "1w"):
        run.plain("forecast", f"0.csv {keys} --horizon 1 --validate 2 --every {every}")
        tried.append(run.out)
    assert tried[0] == tried[1]
    assert "2030-02-02" in tried[0]


def test_validation_lists_the_features_whose_future_it_knew(run):
    frame = shops(40).assign(price=np.random.default_rng(1).random(120), size="large")
    Path("0.csv").write_text(frame.to_csv(index=False))
    run.plain("forecast", f"0.csv {PLACING} --horizon 1 --validate 2")
    assert "Known ahead the real future of price Horizon" in run.said


def single_sales(start, n_days):
    days = pd.date_range(start, periods=n_days).repeat(10)
    return pd.DataFrame({"at": days + pd.to_timedelta(np.arange(len(days)) % 10, "h"), "y": 1})


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--count", "the state counts rows"), ("--target y --absent zero", "only a part of its step")],
)
def test_single_sales_are_for_learn_which_judges_their_sum_once(run, options, cause):
    run("forecast", single_sales("2030-01-07", 70), f"{options} --time at --step 1w --horizon 2")
    before = Path("s").read_bytes()
    run("predict", single_sales("2030-03-18", 7), status=1)
    assert cause in run.said
    assert Path("s").read_bytes() == before
    run("learn", single_sales("2030-03-18", 7))
    assert "(1 of 1)" in run.said
