"""The options of the commands that lead from forecasts to plans."""

import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.terminal import main
from streamcp.terminal.outputs import Plot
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
        ("--total-over soon", "a period such as 1w"),
        ("--total-over 1q", "forecast further"),
        ("--plan region", "--plan takes columns of --series"),
        ("--plan all --total-by store", "takes no --total-by"),
        ("--validate 2 --explain", "--validate starts afresh"),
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


def test_a_plan_adds_up_as_it_is_written(run):
    plan = run(f"{JOB} --plan all --plan store --plan store,item --explain --plot plan.png")
    assert list(plan)[:5] == ["level", "store", "item", "at", "plan"]
    sums = plan.groupby(["at", "level"]).plan.sum().unstack().to_numpy()
    assert sums == pytest.approx(sums[:, :1].repeat(3, axis=1), abs=1e-9)
    parts = plan[["level_", "trend", "season"]].sum(axis=1)
    assert parts.tolist() == pytest.approx(plan.forecast.tolist(), abs=1e-9)


def test_a_total_may_span_a_period_of_the_calendar(run):
    table = run(f"{JOB} --total-over 1w --total-by all --explain")
    rows = pd.read_csv("rows.csv")
    assert table["at"].tolist() == ["2030-02-10"]
    assert table.observed.item() == pytest.approx(rows.y[rows["at"] >= "2030-02-04"].sum(), abs=0.1)
    assert table["mean"].item() == pytest.approx(table.observed.item() + 200, abs=5)


@pytest.mark.parametrize(
    "text",
    [
        "store,item,at,factor,add,Remarks\na,,February,1.5,,ask Sales\n,2,2030-02-11,,10,\n",
        "\ufeffStore;Item;AT;Factor;Add;\r\nA ;;Feb 2030;1,5;;\r\n;2;11 Feb 2030;;10;\r\n;;;;;\r\n",
        "add,at,until,item,store,factor\n10,2030-02-11 00:00,,2.0,,\n,2030-01-20,2030-03,,a,1.5\n",
    ],
)
def test_adjustments_are_read_as_people_type_them(run, text):
    Path("changes.csv").write_bytes(text.encode())
    table = run(f"{JOB} --adjust changes.csv")
    expected = table.unadjusted * np.where(table.store == "a", 1.5, 1)
    expected += 10 * ((table.item == 2) & (table["at"] == "2030-02-11"))
    assert table.forecast.tolist() == pytest.approx(expected.tolist(), abs=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("at,factor\nFebruary,1.1\nJune,1.1\n", "line 3 of changes.csv matches no forecast"),
        ("at,factor\nFebruary,10%\n", "such as 1.1 for 10% more"),
        ("at,factor\nsoon,1.1\n", "changes.csv: line 2, column 'at'"),
        ("at,factor\n02/11/2030,1.1\n", "--date-order"),
        ("at,add\nFebruary,5\nFebruary,(20)\n", "line 3, column 'add': '(20)' is not a number"),
        ("shop,factor\na,1.1\n", "the column 'shop'"),
    ],
)
def test_a_faulty_adjustment_leaves_the_state_as_it_was(run, text, message):
    run(f"{JOB} --state job")
    saved = Path("job").read_bytes()
    Path("changes.csv").write_text(text)
    assert message in run("forecast rows.csv --state job --adjust changes.csv", status=1)
    assert Path("job").read_bytes() == saved


@pytest.mark.parametrize("start", ["forecast", "predict --bounds 0 inf --no-forest"])
def test_the_report_says_whether_adjustments_helped(run, capsys, start):
    run(
        f"{start} rows.csv --target y --time at --series store,item --state job"
        + " --horizon 3" * (start == "forecast")
    )
    Path("changes.csv").write_text("store,factor,reason\na,1.2,[b]campaign\nb,1.2,hunch\n")
    table = run("forecast rows.csv --state job --horizon 3 --adjust changes.csv --explain")
    parts = table[["level", "trend", "season", "adjustment"]].sum(axis=1)
    assert parts.tolist() == pytest.approx(table.forecast.tolist(), abs=1e-9)
    labels = table[["store", "item", "at"]].assign(y=np.where(table.store == "a", 60, 50))
    labels.to_csv("labels.csv", index=False)
    assert main(shlex.split("learn labels.csv --state job")) == 0
    capsys.readouterr()
    main(shlex.split("report --state job --json"))
    found = json.loads(capsys.readouterr().out)["adjustments"]
    assert [(each["reason"], each["n_labels"], each["helped"]) for each in found] == [
        ("[b]campaign", 6, True),
        ("hunch", 6, False),
    ]
    main(shlex.split("report --state job"))
    assert re.search(r"\[b\]campaign .* helped\s+hunch .* hurt", capsys.readouterr().out)


def test_the_screen_says_why(run, capsys):
    main(shlex.split(JOB))
    assert re.search(
        r"Why +All 4 series together have a level of (19|20)\d", capsys.readouterr().err
    )


@pytest.mark.parametrize("over", ["", "--total-over 3"])
def test_a_validation_of_totals_draws_the_labels_that_came(run, monkeypatch, over):
    figures = []
    monkeypatch.setattr(Plot, "save", lambda self: figures.append(self.figure))
    table = run(f"{JOB} --validate 4 --total-by all {over} --plot tried.png")
    assert table.label.tolist() == pytest.approx([600] * 4 if over else [200] * 12, rel=0.05)
    drawn = figures[0].axes[0].lines[-1].get_ydata()
    assert drawn.tolist() == pytest.approx(table.label.tolist()[0 if over else -3 :])
