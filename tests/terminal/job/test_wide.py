"""A wide table gives what the long one gives, whichever way it lies."""

import pandas as pd
import pytest

MONTHS = pd.date_range("2022-01-01", periods=15, freq="MS")
LONG = pd.DataFrame(
    [(str(t.date()), name, 10 * k + t.month % 4) for t in MONTHS for k, name in enumerate("ab", 1)],
    columns=["time", "series", "value"],
)
PLACED = "--target value --time time --series series"


def by_series(long):
    return long.pivot(index="time", columns="series", values="value").reset_index()


def by_time(long, form="%b %Y"):
    wide = long.pivot(index="series", columns="time", values="value")
    return wide.rename(columns=lambda t: f"{pd.Timestamp(t):{form}}").reset_index()


def in_order(rows):
    return sorted((row["series"], pd.Timestamp(row["time"]), row["forecast"]) for row in rows)


SHAPES = [(by_series, "--time time"), (by_time, "--series series"), (by_time, "")]


@pytest.mark.parametrize(("widen", "options"), SHAPES)
def test_forecast(run, widen, options):
    run("forecast", LONG[:28], f"{PLACED} --horizon 2 --state long")
    expected = run("forecast", LONG[28:], "--state long")
    run("forecast", widen(LONG[:28]).assign(note="x"), f"--wide {options} --drop note --horizon 2")
    assert run("forecast", widen(LONG[28:]).assign(note="x")) == expected


@pytest.mark.parametrize(("widen", "options"), SHAPES)
def test_predict_and_learn(run, widen, options):
    job, blank = "--bounds 0 100 --no-forest", LONG[26:].assign(value=None)
    run("predict", LONG[:26], f"{PLACED} {job} --state long")
    expected = in_order(run("predict", blank, "--state long"))
    run("predict", widen(LONG[:26]), f"--wide {options} {job}")
    assert in_order(run("predict", widen(blank))) == expected
    assert in_order(run("learn", [widen(LONG[26:28]), LONG[28:]])) == expected
    assert "4 were learned" in run.said


def test_a_long_state_takes_wide_labels(run):
    long = LONG.rename(columns={"value": "sales", "series": "shop"}).assign(sales=None)
    run("predict", long, "--target sales --time time --series shop --bounds 0 100")
    run("learn", by_series(LONG), "--wide")
    assert "30 were learned" in run.said


@pytest.mark.parametrize(
    ("header", "options", "following"),
    [
        ("Q3 2023,Q4 2023,Q1 2024", "", "2024-04-01"),
        ("2021,2022,2023", "--series store,item", "2024"),
        ("Nov-23,Dec-23,Jan-24", "--time-format %b-%y", "2024-02-01"),
        ("01/05/2024,07/05/2024,13/05/2024", "", "2024-05-19"),
    ],
)
def test_the_names_are_read_as_any_times_are(run, header, options, following):
    content = f"store,item,{header}\nn,1,4,4,4\nn,2,,9,9\n"
    rows = run("forecast", content, f"--wide --horizon 1 {options}")
    assert [(row["item"], row["time"], row["forecast"]) for row in rows] == [
        ("1", following, "4"),
        ("2", following, "9"),
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("item,2021,2022\na,1,2\n", "", "column 'item': the label 'a' is not a number"),
        ("item,Jan-24,Feb-24\na,1,2\n", "--series item", "'Jan-24' has no year"),
        ("item,2021,Total\na,1,2\n", "--series item", "'Total' is not a time"),
        ("item,2021,2022\na,1,x\n", "--series item", "line 2, column '2022'"),
        ("t,item,a\n1,2,3\n", "--series item --time t", "but not both"),
        ("t,a,b\n1,2,3\n", "--time t --target a", "'a' is a column"),
        ("month,a,b\n1,2,3\n", "--time moth", "did you mean 'month'"),
    ],
)
def test_a_fault_is_named(run, content, options, message):
    run("forecast", content, f"--wide --horizon 1 {options}", 1)
    assert message in run.said


def test_names_that_differ_in_case_are_two_series(run):
    rows = run("forecast", "t,a,A,\n1,2,3,\n2,2,3,\n", "--wide --time t --horizon 1")
    assert [(row["series"], row["forecast"]) for row in rows] == [("a", "2"), ("A", "3")]
