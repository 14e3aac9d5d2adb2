"""Each label is judged against what was issued for it, and learned once."""

import datetime as dt
import json
from pathlib import Path

import pandas as pd
import pytest

from streamcp.files import dumps, load, loads, save
from streamcp.online import AdaptiveConformalRegressor, backtest
from streamcp.terminal import main
from tests.terminal.job.farms import BOUNDS, DAILY, day, ends, farms, measured, until, weather

FARMS = farms(16)
HISTORY, MONDAY, TUESDAY = until(FARMS, 10), day(FARMS, 11), day(FARMS, 12)


def statuses(rows):
    return [row["status"] for row in rows]


def test_the_daily_job_is_the_librarys(run):
    run("predict", HISTORY, DAILY)
    model = AdaptiveConformalRegressor((0, 1), time="at", series="farm", forest=False)
    backtest(model, HISTORY, "power", every="1d", delay="1d")
    issued, judged = [], []
    for number in range(11, 17):
        if number > 12:
            due = day(FARMS, number - 2)
            model.learn_many(None, due["power"], ids=due.index)
            judged += run("learn", measured(due))
        coming = weather(day(FARMS, number))
        expected = model.predict_distribution_many(coming, ids=coming.index).quantile([0.3])
        issued += (rows := run("predict", coming, "--quantiles 0.3"))
        assert [[float(row["q0.3"])] for row in rows] == expected.tolist()
    assert ends(judged, "farm", "at") == ends(issued, "farm", "at")[:96]
    for row in judged:
        is_inside = float(row["lower"]) <= float(row["label"]) <= float(row["upper"])
        assert int(row["covered"]) == is_inside == (float(row["p_value"]) > 0.1)
    assert (load("s").coverage, load("s").n_open) == (model.coverage, 48)


def test_labels_may_come_in_any_order_and_any_files(run):
    run("predict", HISTORY, DAILY)
    both = pd.concat([MONDAY, TUESDAY])
    run("predict", weather(both))
    Path("t").write_bytes(Path("s").read_bytes())
    run("learn", measured(both))
    shuffled = both.sample(frac=1, random_state=0)
    respelled = shuffled[20:].assign(at=shuffled["at"].dt.strftime("%d %B %Y %H:%M"), note="x")
    respelled = respelled.assign(farm=respelled["farm"].str.upper())[
        ["power", "note", "farm", "at"]
    ]
    assert statuses(run("learn", [shuffled[:20], respelled], "--state t")) == ["learned"] * 48
    assert Path("t").read_bytes() == Path("s").read_bytes()


def test_labels_without_a_round_and_rounds_without_a_label_are_reported(run):
    run("predict", HISTORY, DAILY)
    run("predict", weather(MONDAY))
    rows = run("learn", measured(pd.concat([MONDAY[MONDAY["farm"] != "west"], TUESDAY[:2]])))
    assert statuses(rows) == ["learned"] * 16 + ["unmatched"] * 2
    assert (rows[-1]["lower"], rows[-1]["covered"]) == ("", "")
    assert "2 labels have no open round, and were judged in no score: line 18, line 19" in run.said
    assert (
        "8 rounds await their labels; 8 are overdue, since later rows have had theirs: 8 of west"
        in run.said
    )
    run("learn", measured(MONDAY[:0]), "--expire 12h")
    assert (load("s").n_open, load("s").n_labels) == (3, 256)


def test_a_rerun_learns_nothing_and_writes_the_same(run):
    first = run("predict", HISTORY, f"{DAILY} --quantiles 0.1")
    model = load("s").coverage, load("s").n_labels
    assert run("predict", HISTORY, "--quantiles 0.1") == [row | {"alarm": "0"} for row in first]
    assert (load("s").coverage, load("s").n_labels) == model

    issued = run("predict", weather(MONDAY))
    run("learn", measured(MONDAY))
    before = Path("s").read_bytes()
    assert statuses(run("learn", [measured(MONDAY)] * 2)) == ["repeated"] * 48
    assert ends(run("predict", weather(MONDAY))) == ends(issued)
    assert Path("s").read_bytes() == before


def test_a_changed_label_is_reported_and_not_learned(run):
    run("predict", HISTORY, DAILY)
    changed = HISTORY[-1:].assign(power=0.25)
    assert statuses(run("learn", changed)) == ["changed"]
    run("predict", changed)
    assert f"the first ones stand: line 2 ({HISTORY['power'].iloc[-1]:g}, now 0.25)" in run.said
    assert load("s").n_labels == 240


def test_forecasting_an_open_id_again_replaces_it(run):
    run("predict", HISTORY, DAILY)
    first = run("predict", weather(MONDAY))
    second = run("predict", weather(MONDAY).assign(wind=MONDAY["wind"] + 1))
    assert "Replaced 24 open rounds" in run.said
    assert ends(first) != ends(second) == ends(run("learn", measured(MONDAY)))
    assert run("report", options="--json")["n_replaced"] == 24


@pytest.mark.parametrize(
    "options", [DAILY, BOUNDS, f"{BOUNDS} --id at,farm", f"{BOUNDS} --delay 3"]
)
@pytest.mark.parametrize("command", ["same run", "predict", "learn"])
def test_a_row_that_comes_again_is_judged_against_its_first_interval(run, options, command):
    run("predict", HISTORY, options)
    later = pd.concat([MONDAY, TUESDAY]).assign(power=lambda frame: frame["power"] / 4)
    if command == "same run":
        rows = run("predict", pd.concat([later.assign(power=None), later]))
        issued, judged = rows[:48], rows[48:]
    else:
        issued, judged = run("predict", weather(later)), run(command, later)
    assert ends(judged) == ends(issued)
    n_covered = sum(row["covered"] == "1" for row in judged)
    assert n_covered < 20
    assert f"({n_covered} of 48), at a level of 90%" in run.said
    assert load("s").n_unmatched == 0


def test_equal_rows_without_ids_take_their_labels_in_turn(run):
    run("predict", HISTORY[["wind", "power"]], BOUNDS)
    rows = run("predict", "wind,power\n1,\n2,0.1\n1,\n1,0.6\n1,0.7\n1,0.8\n")
    assert ends(rows[3:5]) == ends(rows[0:3:2])
    assert len({row["forecast"] for row in rows[::-1][:3]}) == 3


def test_an_id_is_no_feature_and_may_be_any_size(run):
    ids = [2**60 + n for n in range(len(HISTORY))]
    plain = run("predict", HISTORY, f"{BOUNDS} --state t")
    assert ends(run("predict", HISTORY.assign(row=ids), f"{BOUNDS} --id row")) == ends(plain)
    run("predict", weather(MONDAY[:2]).assign(row=["7", "007"]))
    assert statuses(run("learn", "power,row\n0.5,7.0\n0.5,007\n0.5,8\n")) == ["learned"] * 2 + [
        "unmatched"
    ]


def test_a_bad_file_of_labels_changes_nothing(run):
    run("predict", HISTORY, DAILY)
    run("predict", weather(MONDAY))
    before = Path("s").read_bytes()
    for bad, message in [
        (MONDAY.assign(power=2), "1.csv, line 2, column 'power': the label 2 is outside"),
        (weather(MONDAY), "no single column is called 'power'"),
        (MONDAY.drop(columns="farm"), "lacks the column 'farm'"),
    ]:
        assert run("learn", [MONDAY, bad], status=1) == []
        assert message in run.said
    assert Path("s").read_bytes() == before


def test_past_its_memory_a_series_old_rows_are_left_alone(run, monkeypatch):
    model = AdaptiveConformalRegressor((0, 1), time="at", series="farm", forest=False)
    monkeypatch.setattr("streamcp.forecasting.panel.replay.job.N_REMEMBERED", 100)
    model.panel.forecasts.scorebook.capacity = 100
    save(model, "s")
    run("predict", HISTORY, DAILY)
    rows = run("predict", HISTORY)
    assert [bool(row["forecast"]) for row in rows] == [False] * 140 + [True] * 100
    assert load("s").n_labels == 240


def test_the_oldest_open_rounds_make_room(run):
    options = {"time": "at", "series": "farm", "forest": False, "max_open_rounds": 60}
    for path in "st":
        save(AdaptiveConformalRegressor((0, 1), **options), path)
    run("predict", HISTORY, DAILY)
    run("predict", weather(FARMS[240:312]))
    assert "Expired 12 open rounds" in run.said
    assert statuses(run("learn", MONDAY)) == ["unmatched"] * 12 + ["learned"] * 12
    run("predict", FARMS, DAILY.replace("--delay 1d", "--delay 2d --state t"), status=1)
    assert "more than 60 rounds would be open at once" in run.said


def test_a_state_keeps_its_settings_through_python(run):
    run("predict", HISTORY, DAILY)
    run("predict", weather(MONDAY[:2]))
    model = loads(dumps(load("s")))
    at = dt.datetime(2030, 1, 11)
    model.learn_one({}, 0.5, id=("north", at))
    interval = model.predict_one({"at": at, "farm": "west", "wind": 1}, True, id=("west", at))
    save(model, "s")
    rows = run("learn", measured(MONDAY[:3]))
    assert statuses(rows) == ["changed", "learned", "learned"]
    assert float(rows[2]["upper"]) == interval.upper
    assert statuses(run("learn", HISTORY[-1:])) == ["repeated"]
    assert run("report", options="--json")["n_labels"] == 243


def test_a_model_with_a_time_from_python_can_be_the_state(run):
    model = AdaptiveConformalRegressor((0, float("inf")), time="at", series="farm", forest=False)
    backtest(model, HISTORY, "power", every="1d")
    save(model, "s")
    assert (
        run("report", options="--json")["series"]["west"]["coverage"]
        == model.coverage_by_series["west"]
    )
    issued = run("predict", weather(MONDAY), "--target power --every 1d")
    assert [float(row["forecast"]) for row in issued] == model.predict_many(
        weather(MONDAY)
    ).tolist()
    assert ends(run("learn", measured(MONDAY))) == ends(issued)


def test_what_learn_writes_can_be_audited_and_a_repeated_label_counts_once(run, capsys):
    run("predict", HISTORY, DAILY)
    run("predict", weather(MONDAY))
    run("learn", [measured(MONDAY)] * 2, "--quantiles 0.9 --json")
    Path("judged.jsonl").write_text(run.out)
    assert main(["audit", "judged.jsonl", "--quantile", "0.9", "--lag", "23", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["n_labelled"] == 24


def test_rounds_that_a_program_opened_take_their_labels_from_learn(run):
    model = AdaptiveConformalRegressor((0, 1), time="at", series="farm", forest=False)
    backtest(model, HISTORY, "power", every="1d")
    issued = model.predict_many(weather(MONDAY), with_interval=True, ids=range(24))
    save(model, "s")
    labels = pd.DataFrame({"row": range(24), "power": MONDAY["power"]})
    rows = run("learn", [labels[:10], labels[10:]], "--target power --id row")
    assert [float(row["upper"]) for row in rows] == issued["upper"].tolist()
    assert len(run("predict", weather(TUESDAY).assign(row=range(24, 48)))) == 24
    assert statuses(run("learn", labels[:1])) == ["repeated"]


def test_labels_from_another_program_keep_their_own_decimal_mark(run):
    run("predict", "row,wind,power\n1,0.5,\n", "--target power --bounds 0 inf --id row")
    assert run("learn", "row;power\n1;1,234\n")[0]["label"] == "1.234"


def test_twins_keep_their_own_rounds_from_run_to_run(run):
    run("predict", HISTORY, DAILY)
    twins = MONDAY.iloc[[0, 0]].assign(wind=[-2, 2], power=[0.2, 0.8])
    issued = run("predict", weather(twins))
    issued[1:] = run("predict", weather(twins[1:]))
    Path("t").write_bytes(Path("s").read_bytes())
    assert ends(run("predict", twins[1:], "--state t")) == ends(issued[1:])
    rows = run("learn", [twins[:1]] * 2)
    assert (statuses(rows), ends(rows)) == (["learned", "repeated"], ends(issued[:1]) * 2)
    assert ends(run("learn", twins[1:])) == ends(issued[1:])
    assert statuses(run("learn", twins[::-1])) == ["repeated"] * 2


def test_a_dropped_cell_tells_rows_apart_unless_it_was_empty(run):
    run(
        "predict",
        HISTORY.assign(name="x", sold=1)[["name", "sold", "wind", "power"]],
        f"{BOUNDS} --drop name,sold",
    )
    rows = run("predict", "name,sold,wind,power\nann,,1,\nbo,3,2,0.1\nzoe,4,1,0.6\nann,5,1,0.7\n")
    assert ends(rows[3:]) == ends(rows[:1]) != ends(rows[2:3])


def test_series_that_differ_only_in_case_stay_apart_as_text(run):
    run("predict", MONDAY[:2].assign(farm=["aB", "Ab"]), f"{DAILY} --text farm")
    assert set(run("report", options="--json")["series"]) == {"aB", "Ab"}
