"""What the view is told of a job, against what the job wrote and did."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.data.times import DAY
from streamcp.forecasting.panel.panel import Panel
from streamcp.terminal import main
from streamcp.terminal.watch.events import Arrival, Background, Issue
from tests.terminal.watch.tables import ROWS, TIMED, UNTIMED, shops

ONE = shops(40, ["north"]).drop(columns="shop")
RAGGED = shops(50).drop(index=[*range(2, 125, 3), 129, 133, 147])
RUNS = {
    "overlapping windows": ("forecast", shops(50), f"{TIMED} --horizon 4 --validate 5"),
    "windows apart": ("forecast", shops(50), f"{TIMED} --horizon 2 --validate 3 --every 5"),
    "a late series and gaps": ("forecast", RAGGED, f"{TIMED} --horizon 3 --validate 9"),
    "steps without times": ("forecast", ONE[["sales"]], "--target sales --horizon 3 --validate 4"),
    "rows with times": ("predict", shops(20), f"{ROWS} --state s"),
    "a file out of order": ("predict", shops(20)[::-1], ROWS),
    "weeks with a delay": ("predict", shops(30), f"{ROWS} --every 1w --delay 2d --state s"),
    "rows": ("predict", ONE, f"{UNTIMED} --state s"),
    "rows with a delay": ("predict", ONE, f"{UNTIMED} --delay 3"),
    "rows of several series": ("predict", shops(12), f"{UNTIMED} --series shop --every 4"),
    "inductive": ("predict", ONE, f"{UNTIMED} --method inductive --n-train 9 --n-calibration 20"),
}


def places(points):
    return set(zip(points["code"].tolist(), points["time"].tolist(), strict=True))


@pytest.mark.parametrize(("command", "frame", "options"), RUNS.values(), ids=RUNS)
def test_it_shows_what_was_written_in_the_order_of_time_and_changes_nothing(
    record, command, frame, options
):
    plain = record(command, frame, options, watch=False)
    if has_state := Path("s").exists():
        Path("s").rename("plain")
    watched = record(command, frame, options)
    assert (watched.out, watched.err) == (plain.out, plain.err)
    assert not has_state or Path("s").read_bytes() == Path("plain").read_bytes()

    issued, seen = set(), set()
    for event in watched.events:
        here = places(event.points)
        assert not here & seen
        if isinstance(event, Issue):
            assert np.isnan(event.points["label"]).all()
            issued |= here
        else:
            assert here <= issued if isinstance(event, Arrival) else not here & issued
            seen |= here
    # Without times, the job never learns the labels whose delay outlasts the table.
    assert len(issued - seen) == (3 if "--delay 3" in options else 0)

    written = pd.read_csv(io.StringIO(plain.out))
    judged = np.concatenate([e.judged for e in watched.events if isinstance(e, Arrival)])
    assert np.sort(judged["label"]).tolist() == sorted(written["label"][: len(judged)])
    fans = np.concatenate([e.points for e in watched.events if isinstance(e, Issue)])
    for name in ("forecast", "lower", "upper"):
        rounding = 0.5 if command == "forecast" else 0  # It writes at least three digits.
        assert np.sort(fans[name]) == pytest.approx(np.sort(written[name]), abs=rounding + 1e-9)
    if command == "forecast":
        assert len(seen) == len(frame)
        counts = watched.scenes()[-1].by_horizon[0]
        assert counts.tolist() == np.bincount(written["horizon"])[1:].tolist()


@pytest.mark.parametrize("run", ["weeks with a delay", "rows with times", "rows of several series"])
def test_a_forecast_is_shown_beside_just_the_labels_that_the_model_had(record, monkeypatch, run):
    n_learned = []
    issue = Panel.issue

    def counting(panel, *arguments, **options):
        n_learned.append(int(panel.memory.histories.lengths.sum()))
        return issue(panel, *arguments, **options)

    monkeypatch.setattr(Panel, "issue", counting)
    n_shown, n_labels = [], 0
    for event in record(*RUNS[run]).events:
        if isinstance(event, Issue):
            n_shown.append(n_labels)
        else:
            n_labels += len(event.points)
    assert n_shown == n_learned


def test_a_delay_of_rows_keeps_labels_back_and_is_the_horizon(record):
    recorder = record(*RUNS["rows with a delay"])
    moves = [(type(event), event.points["time"].item() / DAY) for event in recorder.events]
    assert moves[2:7] == [(Issue, 3), (Issue, 4), (Arrival, 1), (Issue, 5), (Arrival, 2)]
    assert recorder.scenes()[-1].by_horizon[0].tolist() == [1, 1, 1, 34]


def test_a_state_gives_the_history_and_its_open_rounds_get_their_labels(record):
    frame = shops(12)
    first = frame[:30].assign(sales=frame["sales"][:27])
    record("predict", first, f"{ROWS} --state s", watch=False)
    recorder = record("predict", frame, "--state s")
    kinds = [(type(event), len(event.points)) for event in recorder.events]
    assert kinds == [(Background, 27), (Arrival, 3), *[(Issue, 3), (Arrival, 3)] * 2]
    assert np.sort(recorder.events[0].points["label"]).tolist() == sorted(frame["sales"][:27])


def test_predict_can_be_watched_on_the_state_of_a_forecast(record):
    frame = shops(34)
    record("forecast", frame[:90], f"{TIMED} --horizon 2 --state s", watch=False)
    recorder = record("predict", frame[90:], "--state s")
    kinds = [(type(event), len(event.points)) for event in recorder.events]
    assert kinds == [(Background, 90), *[(Issue, 3), (Arrival, 3)] * 4]


@pytest.mark.parametrize(
    ("command", "options"), [("predict", ROWS), ("forecast", f"{TIMED} --horizon 1 --validate 85")]
)
def test_an_alarm_comes_with_the_label_at_which_it_rang(record, command, options):
    recorder = record(command, shops(100, breaks_at=80), options)
    alarm = recorder.scenes()[-1].alarms[-1]
    day = recorder.subject.clock.text(alarm.time)
    assert recorder.subject.names[alarm.code] == "西"
    assert "2030-03-22" <= day <= "2030-04-10"
    assert command == "forecast" or f"西 at {day}" in " ".join(recorder.err.split())


def test_alarms_of_rows_without_times_are_those_that_are_written(record):
    recorder = record("predict", shops(130, ["a"], breaks_at=100, swing=25), f"{UNTIMED} --delay 2")
    rows = np.flatnonzero(pd.read_csv(io.StringIO(recorder.out))["alarm"]) + 1
    alarms = recorder.scenes()[-1].alarms[::-1]
    assert len(rows)
    assert [alarm.time / DAY for alarm in alarms] == (rows - 2).tolist()


def test_without_a_terminal_it_says_so_and_runs(tmp_path, capsys):
    ONE.to_csv(path := tmp_path / "rows.csv", index=False)
    arguments = ["predict", str(path), *UNTIMED.split()]
    assert main(arguments) == 0
    plain = capsys.readouterr()
    assert main([*arguments, "--watch"]) == 0
    watched = capsys.readouterr()
    assert watched.out == plain.out
    assert "--watch needs a UTF-8 terminal" in watched.err


def test_forecast_can_be_watched_only_in_a_validation(capsys):
    assert main(["forecast", "rows.csv", "--target", "sales", "--horizon", "2", "--watch"]) == 1
    assert "needs --validate" in capsys.readouterr().err
