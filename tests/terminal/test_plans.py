"""The options of the commands that lead from forecasts to plans."""

import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.terminal import main
from tests.online.plans.panels import long

JOB = "forecast rows.csv --target y --time at --series store,item --horizon 3"
KEYS = {"store": [*"aabb"], "item": [1, 2, 1, 2]}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    long(np.random.default_rng(0).normal(50, 2, (4, 40)), KEYS).to_csv("rows.csv", index=False)

    def run(command, status=0):
        assert main(shlex.split(command)) == status
        out, err = capsys.readouterr()
        return " ".join(err.split()) if status else pd.read_csv(io.StringIO(out))

    return run


@pytest.mark.parametrize(
    ("options", "columns", "means"),
    [
        ("--total-over 3", ["store", "item"], [150] * 4),
        ("--total-by Store", ["store"], [100] * 6),
        ("--total-by all --total-over 2 --plot total.png", [], [400]),
    ],
)
def test_totals_take_the_place_of_the_steps(run, options, columns, means):
    table = run(f"{JOB} {options} --quantiles 0.95")
    assert list(table)[: len(columns) + 1] == [*columns, "at"]
    assert table["mean"].tolist() == pytest.approx(means, rel=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--total-over 4", "at most the horizon, 3"),
        ("--total-by region", "store, item, or all"),
        ("--holidays Frence", "'FR' (France)"),
        ("--holidays none.csv", "none.csv"),
        ("--past-features visits", "visits"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    assert message in run(f"{JOB} {options}", status=1)


@pytest.mark.parametrize("command", ["forecast --horizon 1", "predict --bounds 0 inf --no-forest"])
def test_holidays_come_from_a_file_and_the_state_remembers_them(run, command):
    rows = long(np.random.default_rng(1).normal(50, 1, (1, 161)))[["at", "y"]]
    rows.loc[[40, 90, 160], "y"] *= 2
    lines = [f"{day:%d %b %Y},fair" for day in rows["at"][[40, 90, 160]]]
    Path("fairs.csv").write_text("\n".join(["date,name", *lines]))
    rows[:160].to_csv("past.csv", index=False)
    rows[160:].assign(y=None).to_csv("next.csv", index=False)
    name = command.split()[0]
    run(f"{command} past.csv --target y --time at --state job --holidays fairs.csv")
    assert run(f"{name} next.csv --state job").forecast.item() == pytest.approx(100, rel=0.1)
    run(f"{name} next.csv --state job --holidays fairs.csv")
    assert "--holidays (3 dates)" in run(f"{name} next.csv --state job --holidays US", status=1)


def test_only_features_that_change_and_are_planned_need_a_future(run):
    rows = pd.read_csv("rows.csv")
    rows = rows.assign(size=rows.store, visits=rows.y.round(), price=rows.index % 5)
    is_past = rows["at"] < "2030-02-07"
    rows[is_past].to_csv("rows.csv", index=False)
    rows[~is_past][["store", "item", "at", "price"]].to_csv("plan.csv", index=False)
    assert "'price' is a feature" in run(f"{JOB} --past-features visits", status=1)
    assert len(run(f"{JOB} --past-features visits --drop price")) == 12
    issued = run(f"{JOB} --past-features visits --future plan.csv --state job")
    saved = Path("job").read_bytes()
    assert run("forecast rows.csv --state job --what-if plan.csv").equals(issued)
    assert Path("job").read_bytes() == saved
