"""The commands on bad days: what they say, what they keep, and how it is put right."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from streamcp.files import load
from streamcp.terminal import main

DAYS = pd.date_range("2023-01-01", periods=36)
JOB = "--target y --time at --series shop --bounds 0 inf"
STARTS = {"predict": f"{JOB} --every 1d --no-forest", "forecast": f"{JOB} --horizon 1"}


def sales(first, stop, keys=("small", "large")):
    rows = pd.DataFrame({"at": DAYS.repeat(2), "shop": [*keys] * len(DAYS)})
    noise = np.random.default_rng(0).normal(1, 0.02, len(rows))
    return rows.assign(y=(np.tile([50, 5000], len(DAYS)) * noise).round(1))[2 * first : 2 * stop]


class Job:
    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, command, rows=None, options="", status=0):
        if rows is not None:
            rows.to_csv("rows.csv", index=False)
        arguments = f"{command} {'rows.csv' * (rows is not None)} --state job {options}"
        assert main(shlex.split(arguments)) == status, self.capsys.readouterr().err
        self.out, err = self.capsys.readouterr()
        self.err = " ".join(err.split())
        is_table = self.out and command != "report"
        return pd.read_csv(io.StringIO(self.out)) if is_table else None

    def start(self, command, rows=None, options=""):
        self.command = command
        return self.run(
            command, sales(0, 30) if rows is None else rows, f"{STARTS[command]} {options}"
        )

    def give(self, rows, options=""):
        return self.run(self.command, rows, options)

    def next_forecasts(self, day, keys=("small", "large")):
        rows = (
            sales(day, day + 1, keys).drop(columns="y")
            if self.command == "predict"
            else sales(0, 0)
        )
        return self.give(rows).forecast.tolist()

    @property
    def report(self):
        self.run("report", options="--json")
        return json.loads(self.out)

    @property
    def unusual(self):
        return {kind: own["n"] for kind, own in self.report["unusual"].items() if own["n"]}


@pytest.fixture
def job(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Job(capsys)


both = pytest.mark.parametrize("command", list(STARTS))


@both
@pytest.mark.parametrize("year", [2203, 9999])
def test_a_mistyped_year_is_set_aside(job, command, year):
    job.start(command)
    rows = sales(30, 31).astype({"at": str})
    job.give(pd.concat([rows[:1].assign(at=f"{year}-01-31"), rows]), "--summary run.json")
    assert f"{year}-01-31" in job.err
    assert "Set aside 1 rows" in job.err
    with open("run.json") as file:
        assert json.load(file)["unusual"] == job.report["unusual"]
    assert job.unusual == {"set_aside": 1}
    assert job.next_forecasts(31) == pytest.approx([50, 5000], rel=0.05)


def test_it_does_not_expire_the_open_rounds(job):
    job.start("predict")
    rows = sales(30, 33).astype({"at": str})
    typo = rows[:1].assign(at="2203-01-31")
    job.give(pd.concat([rows, typo]).drop(columns="y"))
    statuses = job.run("learn", pd.concat([typo, rows[:2]]), "--expire 7d").status
    assert statuses.tolist() == ["set aside", "learned", "learned"]
    assert set(job.run("learn", rows[2:], "--expire 7d").status) == {"learned"}
    job.run("forget", options="--at 2203-01-31")
    assert "0 labels and 1 open rounds" in job.err
    assert (job.report["n_open"], job.report["n_expired"]) == (0, 0)


@pytest.mark.parametrize(
    ("command", "reviser"), [("predict", "learn"), ("predict",) * 2, ("forecast",) * 2]
)
def test_a_corrected_label_replaces_the_first_when_asked(job, command, reviser):
    job.start(command)
    job.next_forecasts(30)
    job.run(reviser, sales(30, 31).assign(y=[150, 5000]))
    judged, right = job.report, sales(30, 31).assign(y=[50, 5000])
    job.run(reviser, right)
    assert "revise" in job.err
    job.run(reviser, right, "--revise")
    assert "Revised 1 labels: 150 to 50" in job.err
    assert (job.report["coverage"], job.report["error"]) == (judged["coverage"], judged["error"])
    assert job.unusual == {"revised": 1}
    job.run(reviser, right)
    assert "warning" not in job.err
    assert job.next_forecasts(31) == pytest.approx([50, 5000], rel=0.05)


@both
def test_rows_and_series_are_taken_back_and_can_be_given_again(job, command):
    job.start(command)
    job.give(sales(30, 33).assign(y=300))
    n_labels = job.report["n_labels"]
    job.run("forget", options="--since 2023-01-31")
    assert "6 labels" in job.err
    job.give(sales(30, 33), "--revise")
    assert job.next_forecasts(33) == pytest.approx([50, 5000], rel=0.08)
    assert job.report["n_labels"] >= n_labels
    job.run("forget", options="--series smal", status=1)
    assert "the nearest is 'small'" in job.err
    job.run("forget", options="--series small")
    assert "33 labels" in job.err
    assert load("job").forget(series="large") == 33
    job.run("forget", options="--at 2020-01-01", status=1)


def test_a_misnamed_series_leaves_the_report_once_it_is_taken_back(job):
    job.start("predict")
    job.next_forecasts(30, ("small", "larg"))
    job.run("forget", options="--series larg")
    assert set(job.report["series"]) == {"small", "large"}


def test_a_renamed_column_is_named_with_its_old_name(job):
    job.start("predict", sales(0, 30).assign(price=1.5))
    job.run("predict", sales(30, 31).assign(cost=1.5), status=1)
    assert "no column 'cost', and the table lacks the column 'price'" in job.err


@both
def test_a_run_counts_new_silent_and_wild(job, command):
    job.start(command)
    assert job.unusual == {"new_series": 2}
    job.give(sales(30, 31, ("small", "Tiny")).assign(y=[50_000, 5]))
    assert job.unusual == {"new_series": 1, "silent_series": 1, "wild": 1}
    job.give(sales(31, 32, ("small", "new")))
    assert "New 1 series: 'new'" in job.err
    assert "Silent 2 series" in job.err


@both
def test_a_key_that_lost_its_zeros_is_the_same_series(job, command):
    job.start(command, sales(0, 30, ("007", "008")))
    job.give(sales(30, 31, (7, 8)))
    assert "7 is taken for '007'" in job.err
    assert sorted(job.report["series"]) == ["007", "008"]
    assert job.next_forecasts(31, (7, 8)) == pytest.approx([50, 5000], rel=0.05)
    if command == "predict":
        assert set(job.run("learn", sales(31, 32, ("007", "008"))).status) == {"learned"}


@both
def test_a_file_in_another_zone_is_the_same_file(job, command, tmp_path):
    times = pd.date_range("2023-01-01", periods=24 * 5, freq="h", tz="Asia/Tokyo")
    rows = pd.DataFrame({"at": times, "shop": "a", "y": 5 + 20 * (times.hour == 8) + times.day / 7})
    found = []
    for zone in ("Asia/Tokyo", "UTC"):
        (tmp_path / "job").unlink(missing_ok=True)
        job.start(command, rows[:72])
        table = job.give(rows.assign(at=rows["at"].dt.tz_convert(zone)))
        found.append((table.forecast.tolist(), job.report))
    assert found[0] == found[1]


def test_predict_orders_the_repeated_hour_by_the_instant(job, tmp_path):
    times = pd.date_range("2023-10-28 20:00", periods=44, freq="15min", tz="Europe/Berlin")
    rows = pd.DataFrame({"at": times, "y": np.random.default_rng(0).normal(9, 1, 44)})
    tables = []
    for label in (9, 20):
        (tmp_path / "job").unlink(missing_ok=True)
        own = rows.assign(y=rows.y.mask(rows.index == 28, label))
        tables.append(job.run("predict", own, "--target y --time at --bounds 0 99 --no-forest"))
    assert tables[0].forecast[:29].equals(tables[1].forecast[:29])
    assert tables[0].forecast[29] != tables[1].forecast[29]


@pytest.mark.parametrize(
    ("first", "later", "options", "n_unscored"),
    [((15, 30), (0, 15), "", 30), ((0, 15), (15, 30), "--delay 2d", 4)],
)
def test_forecasts_that_knew_the_future_are_not_scored(job, first, later, options, n_unscored):
    job.start("predict", sales(*first), options)
    job.give(sales(*later))
    assert "count in no score" in job.err
    assert job.unusual == {"not_scored": n_unscored}
    assert sum(series["n_labels"] for series in job.report["series"].values()) == 60 - n_unscored


@pytest.mark.parametrize("is_sent_again", [False, True])
def test_a_label_is_judged_against_the_last_of_a_corrected_duplicate(job, is_sent_again):
    job.start("predict", sales(0, 30).assign(price=lambda rows: rows.y % 7))
    row = sales(30, 31)[:1].drop(columns="y")
    issued = job.give(pd.concat([row.assign(price=1), row.assign(price=6)]))
    issued = job.give(row.assign(price=6)) if is_sent_again else issued
    judged = job.run("learn", sales(30, 31)[:1])
    assert judged.forecast.item() == issued.forecast.iloc[-1]
    assert set(job.run("learn", sales(30, 31)[:1]).status) == {"repeated"}


def test_ids_that_start_over_bring_a_message(job):
    job.start("predict", sales(0, 30).assign(n=range(60)), "--id n")
    job.run("predict", sales(30, 31).assign(n=[1, 2]), status=1)
    assert "the id 1 was that of a row at 2023-01-01" in job.err
    for day in (30, 31):
        job.give(sales(day, day + 1).assign(n=[61, 62], y=None))
    assert "the same id and another time" in job.err


def test_labels_that_their_own_period_hides_bring_a_warning(job):
    rows = pd.DataFrame({"at": pd.date_range("2021-01", "2023-11", freq="MS"), "y": 5.0})
    rows.loc[len(rows) - 1, "y"] = np.nan
    job.run("predict", rows, "--target y --time at --bounds 0 9 --every 12mo --no-forest")
    assert "the last 10 labels share a period" in job.err


def audited(job, *options):
    with open("judged.csv", "w") as file:
        file.write(job.out)
    assert main(["audit", "judged.csv", "--json", *options]) == 0
    return json.loads(job.capsys.readouterr().out)


def test_a_rerun_of_learn_gives_the_same_audit(job):
    job.start("predict")
    job.give(sales(30, 36).drop(columns="y"))
    audits = []
    for _ in range(2):
        table = job.run("learn", sales(30, 36), "--origins")
        audits.append(audited(job))
    assert (set(table.status), set(table.origin)) == ({"repeated"}, {"2023-01-30 00:00:00"})
    assert audits[0] == audits[1]
    assert [own["horizon"] for own in audits[0]["horizons"]] == [1, 2, 3, 4, 5, 6]


def test_the_audit_of_hours_allows_for_a_day_ahead_unless_it_has_the_origins(job):
    times = pd.date_range("2023-01-01", periods=24 * 4, freq="h")
    job.start("predict", pd.DataFrame({"at": times, "shop": "a", "y": times.hour % 5}))
    found = audited(job)
    assert found["lag"] == 23
    assert "each day's labels" in found["assumptions"][0]
