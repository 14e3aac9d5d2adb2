"""`streamcp forecast`, on synthetic shops."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from streamcp.files import load, save
from streamcp.online import ConformalForecaster
from streamcp.terminal import main
from streamcp.terminal.console import stderr

LONG = "--target sales --time month --series store,item --horizon 3"
MONTHS = pd.date_range("2020-01-01", periods=40, freq="MS")


@pytest.fixture
def frame():
    index = pd.MultiIndex.from_product(
        [["a", "=b"], [1, 2], MONTHS], names=["store", "item", "month"]
    )
    frame = index.to_frame(index=False)
    return frame.assign(
        sales=(100 * frame["item"] + np.random.default_rng(0).normal(size=160)).round(2)
    )


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(table, options, status=0, command="forecast rows.csv"):
        if table is not None:
            table.to_csv("rows.csv", index=False)
        assert main([*command.split(), *options.split()]) == status
        out, err = capsys.readouterr()
        return out, " ".join(err.split())

    return run


def test_it_writes_what_the_library_gives_with_few_digits_and_draws_it(run, frame, tmp_path):
    out, err = run(frame, f"{LONG} --quantiles 0.1,0.9 --plot fan.png")
    model = ConformalForecaster(3, time="month", series=["store", "item"])
    model.learn_many(frame, "sales")
    table, expected = (
        pd.read_csv(io.StringIO(out)),
        model.forecast_distribution().to_frame([0.1, 0.9]),
    )
    assert list(table) == list(expected)
    assert table.iloc[6, :5].tolist() == ["'=b", 1, "2023-05-01", "2023-04-01", 1]
    assert table["q0.9"].to_numpy() == pytest.approx(expected["q0.9"], abs=0.006)
    assert max(map(len, out.replace("\n", ",").split(","))) == len("2023-05-01")
    assert "1mo; seasons of 12 steps" in err
    assert "History, forecast and interval" not in err  # It is drawn only on a terminal.
    assert (tmp_path / "fan.png").stat().st_size > 10_000


def test_a_wide_table_gives_what_the_long_one_gives(run, frame):
    long = frame.query("store == 'a' and (item == 1 or month >= '2021-01-01')").assign(
        series=lambda f: "n" + f["item"].astype(str)
    )
    wide = long.pivot_table("sales", "month", "series").reset_index()
    expected, _ = run(
        long[["series", "month", "sales"]],
        "--target sales --time month --series series --horizon 2",
    )
    assert run(wide, "--wide --time month --horizon 2")[0] == expected
    assert "column 'note'" in run(wide.assign(note="x"), "--wide --time month --horizon 2", 1)[1]


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (range(1, 9), 9),
        (range(1990, 1998), 1998),
        ([f"200{y}Q{q}" for y in (0, 1) for q in range(1, 5)], "2002-01-01"),
    ],
)
def test_steps_years_and_quarters(run, times, following):
    out, _ = run(pd.DataFrame({"t": times, "y": 5}), "--target y --time t --horizon 1 --json")
    assert [json.loads(out)[name] for name in ("t", "forecast")] == [following, 5]


def test_validation_is_shown_beside_the_baseline(run, frame):
    out, err = run(frame, f"{LONG} --validate 5")
    table = pd.read_csv(io.StringIO(out))
    assert (len(table), list(table)[-4:]) == (
        60,
        ["label", "baseline", "scale", "confidence_level"],
    )
    assert "All 60" in err
    assert "seasonal naive" in err


def test_features_need_their_future(run, frame):
    priced = frame.assign(price=np.arange(160) % 3)
    assert "--future FILE" in run(priced, LONG, 1)[1]
    future = priced[priced["month"] >= MONTHS[-3]].drop(columns="sales")
    future.to_csv("plan.csv", index=False)
    past = priced[priced["month"] < MONTHS[-3]]
    assert run(past, f"{LONG} --future plan.csv")[0].count("\n") == 13
    future.drop(columns="price").to_csv("plan.csv", index=False)
    assert "'price'" in run(past, f"{LONG} --future plan.csv", 1)[1]


def test_the_daily_job_settles_reruns_safely_and_reports(run, frame, tmp_path):
    run(frame[frame["month"] < MONTHS[30]], f"{LONG} --state s")
    for month in MONTHS[30:34]:
        first, _ = run(frame[frame["month"] == month], "--state s")
        again, err = run(frame[frame["month"] <= month], "--state s")
        assert (again, "this run settled 0" in err) == (first, True)
    save(load("s"), "s")
    findings = json.loads(run(None, "--state s --json", command="report")[0])
    assert [(h["horizon"], h["n_labels"]) for h in findings["horizons"]] == [
        (1, 16),
        (2, 12),
        (3, 8),
    ]
    assert {h["horizon"]: h["coverage"] for h in findings["horizons"]} == load(
        "s"
    ).coverage_by_horizon
    assert "=b, 2" in run(None, "--state s", command="report")[0]

    before = (tmp_path / "s").read_bytes()
    assert "--horizon 4 contradicts the state" in run(frame, "--state s --horizon 4", 1)[1]
    assert "line 2" in run(frame.assign(sales="many"), "--state s", 1)[1]
    assert (tmp_path / "s").read_bytes() == before


def test_a_model_that_a_program_saved_is_a_state(run, frame):
    model = ConformalForecaster(2, time="month", series=["store", "item"])
    model.learn_many(frame[frame["month"] < MONTHS[30]], "sales")
    model.forecast_distribution()
    save(model, "s")
    assert "this run settled 8" in run(frame, "--state s --target sales")[1]


def test_a_table_of_river_s_needs_no_file(run, monkeypatch):
    monkeypatch.setattr(type(stderr), "is_terminal", True)
    example = "forecast river.datasets:AirlinePassengers"
    options = "--target passengers --time month --horizon 12 --validate 2"
    out, err = run(None, options, command=example)
    assert pd.read_csv(io.StringIO(out))["label"].tolist()[-3:] == [461, 390, 432]
    assert "the last origin's forecast" in err


@pytest.mark.parametrize("name", ["Airline", "Bikes", "base"])
def test_a_table_that_river_lacks_or_would_download_is_refused(run, name):
    assert "it has AirlinePassengers, " in run(None, "", 2, f"forecast river.datasets:{name}")[1]
