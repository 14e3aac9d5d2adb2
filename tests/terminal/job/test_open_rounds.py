"""The job's open rounds: many for one observation, replaced ones, and their weight in the state."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.files import load, save
from tests.terminal.job.farms import BOUNDS, day, ends, farms, until, weather

TIMED = f"{BOUNDS} --time at --series farm --every 1d"
with_and_without_trees = pytest.mark.parametrize("trees", ["--no-forest", "--forest"])


def named(frame, prefix):
    return frame.assign(ticket=[f"{prefix}-{i}" for i in frame.index])


@with_and_without_trees
@pytest.mark.parametrize("n_runs", [1, 7])
def test_seven_forecasts_of_one_observation_are_all_settled_and_it_is_kept_once(run, trees, n_runs):
    frame, issued = farms(12, ["north"]), []
    run("predict", named(until(frame, 4), "past"), f"{TIMED} --id ticket {trees}")
    for origin in range(5, 12):
        run("predict", named(day(frame, origin), "past"))
        issued += run("predict", named(weather(frame[-1:]), origin))
    labels = pd.concat(named(frame[-1:], origin) for origin in range(5, 12))
    parts = np.arange(7).reshape(n_runs, -1)
    judged = [row for part in parts for row in run("learn", labels.iloc[part])]

    assert ends(judged, "ticket") == ends(issued, "ticket")
    assert [row["status"] for row in judged] == ["learned"] * 7
    report = run("report", options="--json")
    assert (report["n_labels"], report["n_open"], report["n_replaced"]) == (88 + 7, 0, 0)
    assert load("s").panel.memory.histories.lengths.tolist() == [88 + 1]


@pytest.mark.parametrize(
    "options", [f"{TIMED} --no-forest", TIMED, f"{BOUNDS} --series farm --drop at", BOUNDS]
)
def test_the_report_and_the_model_have_one_count_of_replaced_rounds(run, options):
    def counts():
        return run("report", options="--json")["n_replaced"], load("s").n_replaced

    frame = named(farms(3), "row")
    run("predict", frame[:48], f"{options} --id ticket")
    for _ in range(2):
        run("predict", weather(frame[48:58]))
    assert counts() == (10, 10)

    run("learn", frame[48:49])
    model = load("s")
    model.open_round(weather(frame).drop(columns="ticket").iloc[49].to_dict(), id="row-49")
    save(model, "s")
    assert counts() == (11, 11)


def test_an_open_round_weighs_under_a_kilobyte_in_the_state(run):
    frame = named(farms(13, [f"farm {i}" for i in range(30)]), "ticket")
    run("predict", until(frame, 4), f"{TIMED} --id ticket")
    empty = Path("s").stat().st_size
    run("predict", weather(frame[960:]), "--quantiles 0.2,0.8")
    assert load("s").n_open == 2160
    assert (Path("s").stat().st_size - empty) / 2160 < 1000
