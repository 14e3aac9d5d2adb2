import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.forecasting.panel.issued import KEPT_LEVELS as LEVELS
from tests.terminal.job.farms import BOUNDS, DAILY, day, farms, until, weather

FARMS = farms(30)
ALL_LEVELS = f"--quantiles {','.join(map(str, LEVELS))}"


def scores(rows):
    gaps = rows[["label"]].to_numpy() - rows[[f"q{level}" for level in LEVELS]].to_numpy()
    return {
        "n_labels": len(rows),
        "coverage": rows["covered"].mean(),
        "width": (rows["upper"] - rows["lower"]).mean(),
        "pinball_loss": (gaps * (np.array(LEVELS) - (gaps < 0))).mean(),
        "error": (rows["label"] - rows["forecast"]).abs().mean(),
    }


def assert_has(findings, rows):
    assert {name: findings[name] for name in scores(rows)} == pytest.approx(scores(rows))


def test_its_figures_are_those_of_the_files_that_were_written(run):
    run("predict", until(FARMS, 29), f"{DAILY} {ALL_LEVELS}")
    rows = pd.read_csv(io.StringIO(run.out), parse_dates=["at"])
    run("predict", weather(day(FARMS, 30)))
    findings = run("report", options="--json")
    assert_has(findings, rows)
    assert_has(findings["lately"], rows[-3 * 168 :])
    for name, own in rows.groupby("farm"):
        assert_has(findings["series"][name], own)
        assert findings["series"][name]["n_open"] == 8
    assert [horizon["horizon"] for horizon in findings["horizons"]] == [
        f"{h}h" for h in range(27, 49, 3)
    ]
    assert_has(findings["horizons"][0], rows[48:].query("at.dt.hour == 0"))
    assert (findings["n_open"], round(sum(findings["expert_weights"].values()), 9)) == (24, 1)

    two_days_before = rows["label"].shift(48)[-3 * 168 :]
    error = (rows["label"] - two_days_before).abs().mean()
    assert findings["lately"]["naive"]["error"] == pytest.approx(error)
    assert findings["lately"]["naive"]["coverage"] == pytest.approx(0.9, abs=0.04)


def test_a_dead_farm_and_a_silent_one_come_first_and_are_named(run):
    frame = farms(24, ["a", "b", "[red]dead", "silent"], step="1h")
    is_late = frame["at"] >= "2030-01-21"
    frame.loc[is_late & (frame["farm"] == "[red]dead"), "power"] = 0.0
    frame.loc[is_late & (frame["farm"] == "silent"), "power"] = None
    run("predict", frame, DAILY)
    assert "[red]dead at 2030-01-21" in run.said
    series = run("report", options="--json")["series"]
    assert list(series)[:2] == ["[red]dead", "silent"]
    assert [name for name in series if series[name]["alarms"]] == ["[red]dead"]
    screen = run("report", options="--plot fans.svg")
    assert "series [red]dead has been 0 for 96 labels, since 2030-01-21 00:00" in screen
    assert "series silent has had no label since 2030-01-20 23:00; 95 are overdue" in screen
    assert max(map(len, run.out.splitlines())) <= 80
    assert all(word in Path("fans.svg").read_text() for word in ("[red]dead", "silent", "Jan"))
    assert list(run("report", options="--json --series b")["series"]) == ["b"]


@pytest.mark.parametrize(
    ("n_rows", "options"),
    [
        (0, DAILY),
        (1, DAILY),
        (200, f"{BOUNDS} --group farm"),
        (200, "--target power --bounds 0 inf --series farm"),
        (200, f"{BOUNDS} --method inductive --n-train 50 --n-calibration 50"),
    ],
)
def test_any_state_can_be_reported_and_stays_as_it_is(run, n_rows, options):
    run("predict", FARMS[:n_rows], options)
    before = Path("s").read_bytes()
    assert run("report", options="--json")["n_labels"] == n_rows
    assert f"Labels {n_rows} of power" in run("report", options="--plot fans.png")
    assert Path("fans.png").read_bytes().startswith(b"\x89PNG")
    assert Path("s").read_bytes() == before


def test_a_state_of_version_1_is_reported(run):
    state = Path(__file__).parents[2] / "files/saved/models-v1/predict.state"
    Path("s").write_bytes(state.read_bytes())
    findings = run("report", options="--json")
    assert (findings["n_labels"], findings["n_open"], list(findings["groups"])) == (
        48,
        2,
        ["x", "y"],
    )
    assert "Open rounds 2" in run("report", options="--plot fans.png")
