"""The command on panels: our own output, horizons, and the long tables of forecast hubs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from simulations.benchmark.audits import panels
from streamcp.audit import audit, compare
from streamcp.terminal import main
from tests.slow import slow

LEVELS = [0.1, 0.5, 0.9]
QUANTILES = [f"q{level}" for level in LEVELS]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, status=0):
        assert main(arguments.split()) == status
        out, run.err = capsys.readouterr()
        return json.loads(out) if arguments.endswith("--json") else out

    return run


def validation(spreads=(1, 1, 1), n_series=10, n_times=60):
    """A table as `forecast --validate` writes it, whose labels are this much too spread out."""
    parts = []
    for horizon, spread in enumerate(spreads, start=1):
        claim, random = {"quantile": LEVELS, "interval": 0.9}, np.random.default_rng(horizon)
        case = panels.panel(
            random, claim, n_series=n_series, n_times=n_times, horizon=horizon, spread=spread
        )
        numbers = dict(zip([*QUANTILES, "lower", "upper"], case["forecasts"].T, strict=True))
        placing = {"shop": np.repeat(range(n_series), n_times), "week": case["times"]}
        placing |= {"origin": case["times"] - 7 * horizon, "horizon": horizon}
        own = numbers | {"forecast": numbers["q0.5"], "label": case["labels"], "baseline": 0.0}
        parts.append(pd.DataFrame(placing | own))
    return pd.concat(parts, ignore_index=True).assign(confidence_level=0.9)


def test_a_validation_needs_no_options_and_each_horizon_has_its_own_lag(run):
    (table := validation((1, 1, 2.5))).to_csv("v.csv", index=False)
    found = run("audit v.csv --json")
    assert (found["time"], found["quantile"], found["interval"]) == ("week", LEVELS, 0.9)
    assert [(h["horizon"], h["lag"]) for h in found["horizons"]] == [(1, 0), (2, 1), (3, 2)]
    assert [h["shape"] for h in found["horizons"]] == [[], [], ["too narrow"]]
    own = table[table.horizon == 3]
    forecasts = own[[*QUANTILES, "lower", "upper"]]
    verdict = audit(forecasts, own.label, quantile=LEVELS, interval=0.9, times=own.week, lag=2)
    assert found["p_value"] == pytest.approx(3 * verdict.p_value[-1])
    failing = verdict.times[np.argmax(verdict.p_value <= 0.05 / 3)]
    assert found["failed_on"] == str(failing)[:10]
    assert run.err == ""
    assert [h["lag"] for h in run("audit v.csv --lag 2 --json")["horizons"]] == [2, 3, 4]


@pytest.mark.parametrize("lacking", ["origin", "horizon"])
def test_either_the_origin_or_the_horizon_gives_the_lags(run, lacking):
    validation().drop(columns=lacking).sample(frac=1, random_state=0).to_csv("v.csv", index=False)
    origin = "--origin origin" * (lacking == "horizon")
    found = run(f"audit v.csv --time week {origin} --interval 0.9 --json")
    assert [h["lag"] for h in found["horizons"]] == [0, 1, 2]
    assert (found["findings"], found["n_labelled"]) == ([], 1800)


@pytest.mark.parametrize("options", ["", "--against baseline", slow("--interval 0.9")])
def test_the_screen_and_the_figure_name_dates_and_horizons(run, monkeypatch, options):
    monkeypatch.setattr("streamcp.terminal.console.stdout.width", 80)
    validation((2.5, 1)).to_csv("v.csv", index=False)
    out = run(f"audit v.csv {options} --plot audit.svg")
    assert max(map(len, out.splitlines())) <= 80
    assert all(part in out for part in ("Horizon  Lag", "2020-01-04", "2021-02-20", " ± "))
    assert ("too narrow" in out) != ("Better: forecast" in out)
    assert all(part in Path("audit.svg").read_text() for part in ("2021", "week", "Horizon "))


def hub(table):
    """As the hubverse keeps forecasts: horizon 0 is the week that ends on the reference date."""
    table = table.assign(
        reference_date=table.origin + pd.Timedelta(days=7), horizon=table.horizon - 1
    )
    table = table.rename(
        columns={"shop": "location", "week": "target_end_date", "label": "observed"}
    )
    keys = ["reference_date", "horizon", "target_end_date", "location", "observed"]
    long = table.melt(keys, QUANTILES, "output_type_id")
    long = long.assign(output_type="quantile", output_type_id=long.output_type_id.str[1:])
    other = long[:5].assign(output_type="pmf", output_type_id="large_increase")
    return pd.concat([other, long.assign(naive=long.value + 9)]).sample(frac=1, random_state=0)


def test_a_hubs_long_table_gives_the_audit_of_its_wide_one(run):
    (table := validation((2, 1))).to_csv("wide.csv", index=False)
    hub(table).to_csv("long.csv", index=False)
    wide, long = run("audit wide.csv --quantile 0.1,0.5,0.9 --json"), run("audit long.csv --json")
    assert run.err == ""
    assert [(h["horizon"], h["lag"]) for h in long["horizons"]] == [(0, 0), (1, 1)]
    for name in ("p_value", "quantile", "n_labelled", "findings", "shape"):
        assert long[name] == wide[name]
    found = run("audit long.csv --quantile 0.1,0.9 --against naive --json")
    own = table[table.horizon == 1]
    ends = own[["q0.1", "q0.9"]]
    terms = {"quantile": [0.1, 0.9], "times": own.week, "confidence_level": 0.975}
    result = compare(ends, ends + 9, own.label, loss="pinball", **terms)
    assert (found["upper"], found["better"]) == (pytest.approx(result.upper[-1]), "value")


def test_a_long_table_may_have_any_names(run):
    long = hub(validation((1,))).query("output_type == 'quantile'").drop(columns="naive")
    names = {"output_type_id": "tau", "value": "said", "observed": "y", "target_end_date": "at"}
    long.assign(model="a").rename(columns=names).to_csv("l.csv", index=False)
    found = run("audit l.csv --quantile-column tau --forecast said --target y --time at --json")
    assert (found["quantile"], found["n_labelled"]) == (LEVELS, 600)


@pytest.mark.parametrize("name", ["model", "Model_ID", "forecaster"])
@pytest.mark.parametrize("shape", [hub, pd.DataFrame.copy], ids=["long", "wide"])
def test_several_forecasters_are_not_audited_as_one(run, name, shape):
    table = shape(validation((1,), n_times=10))
    pd.concat([table.assign(**{name: each}) for each in "ab"]).to_csv("t.csv", index=False)
    for options in ("", "--all-features"):
        assert run(f"audit t.csv {options}", status=1) == ""
        assert f"column {name!r}: 'a' and 'b' seem to be two forecasters" in run.err
    for option in ("--drop", "--features"):
        assert run(f"audit t.csv {option} {name} --json")["n_labelled"] == 200


def test_a_series_of_our_own_output_may_be_called_model(run):
    cars = validation((1,), n_times=10).rename(columns={"shop": "model"})
    cars.to_csv("t.csv", index=False)
    assert run("audit t.csv --json")["n_labelled"] == 100
    # Forecasters have the same labels, wherever their column stands.
    cars.assign(label=cars.groupby("week")["label"].transform("first")).to_csv("t.csv", index=False)
    run("audit t.csv", status=1)
    assert "seem to be two forecasters" in run.err


def test_a_level_that_the_table_does_not_show_is_not_assumed(run):
    validation((1,)).drop(columns="confidence_level").to_csv("v.csv", index=False)
    assert run("audit v.csv", status=1) == ""
    assert "give it with --interval" in run.err
    assert run("audit v.csv --interval 0.9 --json")["interval"] == 0.9


def test_rows_sorted_by_series_pass_with_times_and_are_refused_without(run):
    table = validation((1,), n_series=20)[["shop", "week", "q0.5", "label"]]
    table.to_csv("t.csv", index=False, date_format="%d/%m/%Y")
    assert (run("audit t.csv --time week --json")["findings"], run.err) == ([], "")
    run("audit t.csv", status=1)
    assert "'week' has dates that run backwards at line 62" in run.err
    assert "--time" in run.err
    table.sort_values("week").to_csv("t.csv", index=False)
    run("audit t.csv", status=1)
    assert "'week' repeats a date" in run.err


def test_an_interval_with_infinite_ends_and_whole_numbers_for_times(run):
    labels, end = np.random.default_rng(0).normal(size=600), norm.ppf(0.9)
    table = pd.DataFrame({"step": np.arange(600) // 5, "lo": -end, "hi": end, "label": 2 * labels})
    table.loc[:4, ["lo", "hi"]] = -np.inf, np.inf
    table.assign(lo2=-2 * end, hi2=2 * end).to_csv("t.csv", index=False)
    found = run("audit t.csv --forecast lo,hi --against lo2,hi2 --interval 0.8 --time step --json")
    verdict = audit(table[["lo", "hi"]], table.label, interval=0.8, times=table.step)
    assert (found["diagnosis"], found["shape"]) == (verdict.diagnosis, ["too narrow"])
    assert (found["n_compared"], found["loss"]) == (595, "pinball")


def test_the_log_loss(run):
    Path("t.csv").write_text("forecast,rival,label\n0.8,0.4,1\n")
    found = run("audit t.csv --bounds 0 1 --against rival --loss log --json")
    assert found["mean"] == pytest.approx(-np.log(2))


def history(n_days):
    case = panels.panel(np.random.default_rng(0), panels.MEDIAN, n_series=3, n_times=n_days)
    table = {"shop": np.repeat([*"abc"], n_days), "day": case["times"], "sales": case["labels"]}
    pd.DataFrame(table).to_csv("sales.csv", index=False)


@pytest.mark.slow
def test_the_output_of_predict_shows_its_times_and_its_level(run):
    history(300)
    options = "--target sales --bounds -inf inf --time day --series shop --no-forest --level 0.8"
    Path("out.csv").write_text(run(f"predict sales.csv {options} --quantiles 0.25"))
    found = run("audit out.csv --json")
    assert (found["time"], found["interval"], found["quantile"]) == ("day", 0.8, 0.25)
    assert sum(h["n_rounds"] for h in found.get("horizons", [found])) == 300
    assert not any("level of its intervals" in assumption for assumption in found["assumptions"])


def test_the_output_of_a_validation_is_audited_at_its_own_level(run):
    history(40)
    options = "--target sales --time day --series shop --horizon 2 --validate 5 --level 0.7"
    Path("out.csv").write_text(run(f"forecast sales.csv {options}"))
    found = run("audit out.csv --json")
    assert [(h["lag"], h["n_labelled"]) for h in found["horizons"]] == [(0, 15), (1, 15)]
    assert (found["interval"], found["assumptions"]) == (0.7, [])
    assert "hardly any fault could show" in found["diagnosis"]


def test_a_jobs_output_says_what_it_assumes_unless_it_has_origins_and_a_level(run):
    hours = pd.date_range("2024-01-01", periods=96, freq="h")
    ours = {
        "forecast": 1,
        "lower": 0,
        "upper": 2,
        "label": 1,
        "covered": 1,
        "p_value": 1,
        "alarm": 0,
    }
    (table := pd.DataFrame(ours | {"at": hours})).to_csv("out.csv", index=False)
    assert len(run("audit out.csv --json")["assumptions"]) == 2
    origins = hours.floor("D") - pd.Timedelta(hours=1)
    table.assign(origin=origins, confidence_level=0.5).to_csv("out.csv", index=False)
    found = run("audit out.csv --json")
    assert (found["assumptions"], found["interval"]) == ([], 0.5)
    assert [(h["horizon"], h["lag"]) for h in found["horizons"]] == [(h, 0) for h in range(1, 25)]


def test_times_that_may_be_steps_and_quantiles_without_a_level_are_pointed_out(run):
    Path("t.csv").write_text(
        "forecast,lower,upper,label,covered,p_value,alarm,shop,step\n1,0,2,1,1,1,0,a,1\n"
    )
    assert "If 'step' has their times" in run("audit t.csv --json")["assumptions"][0]
    Path("t.csv").write_text("quantile,value,at,label\n0.5,1,1,1\n,1,1,1\n")
    run("audit t.csv --time at")
    assert "for want of a level in 'quantile': 1" in run.err


@pytest.mark.parametrize(
    ("rows", "options", "named"),
    [
        ("lower,upper,label\n2,1,1", "--interval 0.9", "line 2: 'lower' is above 'upper'"),
        ("lower,label\n2,1", "--interval 0.9", "no column 'upper'"),
        ("lower,upper,label\n1,2,1", "--interval 90", "between 0 and 1"),
        ("a,b,label\n1,2,1", "--forecast a,b --quantile 0.9", "--forecast needs 1 here, not 2"),
        ("q0.1,q0.9,b,label\n1,2,1,1", "--against b", "--against needs 2 here, not 1"),
        ("q0.1,q0.9,a,b,label\n1,2,1,1,1", "--against a,b --loss absolute", "--loss pinball"),
        ("q0.9,at,label\n1,soon,1", "--time at", "line 2, column 'at'"),
        ("q0.9,at,label\n1,1,1\n1,2024-01-01,1", "--time at", "line 3, column 'at'"),
        ("q0.9,h,label\n1,1,1", "--horizon h", "--time"),
        ("q0.9,at,horizon,label\n1,1,far,1", "--time at", "no number of steps"),
        ("q0.9,at,made,label\n1,1,2,1", "--time at --origin made", "origin is not before"),
        ("quantile,value,label\n0.5,1,1", "", "--time"),
        ("quantile,value,at,label\n50,1,1,1", "--time at", "lies between 0 and 1, unlike 50"),
        ("quantile,value,at,label\n0.5,1,1,1", "--time at --quantile 0.9", "no level 0.9"),
        ("quantile,value,at\n0.5,1,1", "--time at", "--target"),
        ("q0.9,at,label", "--time at", "the table has no rows"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(run, rows, options, named):
    Path("t.csv").write_text(f"{rows}\n")
    assert (run(f"audit t.csv {options}", 1), run.err.count("\n")) == ("", 1)
    assert named in run.err


@pytest.mark.parametrize("command", ["audit", "play"])
def test_help_explains_the_game_and_what_honest_means(run, command):
    said = " ".join(run(f"{command} --help").replace("│", " ").split())
    assert "A forecast is honest if" in said
    assert ("The audit is a game" if command == "audit" else "Sceptic gains its stake") in said


def test_our_own_output_with_its_names_in_capitals_its_columns_moved_or_no_rows(run):
    (table := validation((1,), n_times=10)).to_csv("v.csv", index=False)
    expected = run("audit v.csv --json")
    table.rename(columns=str.upper).to_csv("v.csv", index=False)
    found = run("audit v.csv --json")
    for name in ("p_value", "interval", "quantile"):
        assert found[name] == expected[name]
    table[table.columns[::-1]].to_csv("v.csv", index=False)
    run("audit v.csv", status=1)
    assert "with --time" in run.err
    assert run("audit v.csv --time week --json")["p_value"] == expected["p_value"]
    table[:0].to_csv("v.csv", index=False)
    run("audit v.csv", status=1)
    assert "has no rows" in run.err
