"""A plan adds up at every level, and a total may span a period of the calendar."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamcp.online import ConformalForecaster, cross_validate, score
from tests.online.plans.panels import long, taught

KEYS = {"store": np.repeat([*"ab"], 3), "item": np.tile(range(3), 2)}
SERIES = ["store", "item"]
LEVELS = [[], ["store"], ["store", "item"]]


@pytest.fixture(scope="module")
def rows():
    """Up to 9 February 2030."""
    return long(np.random.default_rng(0).poisson(4, (6, 71)), KEYS, start="2029-12-01")


@pytest.fixture(scope="module")
def outlook(rows):
    return taught(rows, 55, SERIES).forecast_distribution()


def assert_adds_up(plan):
    finest = plan[plan.level == "store, item"]
    for level, columns in (("total", ["at"]), ("store", ["store", "at"])):
        sums = finest.sample(frac=1, random_state=0).groupby(columns).plan.sum()
        assert plan[plan.level == level].plan.tolist() == sums.tolist()


def test_a_plan_adds_up_exactly_beside_each_levels_own_quantiles(outlook):
    plan = outlook.plan(LEVELS, quantiles=[0.9])
    frame = outlook.to_frame([0.9])
    assert list(plan) == ["level", *SERIES, "at", "plan", *list(frame)[3:]]
    assert_adds_up(plan)
    assert plan.plan.tolist() == pytest.approx(plan["mean"].tolist())
    stores, finest = (plan[plan.level == level] for level in ("store", "store, item"))
    assert stores.item.isna().all()
    assert stores["q0.9"].tolist() == outlook.total(by="store").quantile(0.9).tolist()
    assert finest.iloc[:, 5:].reset_index(drop=True).equals(frame.iloc[:, 3:])
    assert finest.item.astype(str).tolist() == frame.item.astype(str).tolist()


@pytest.mark.parametrize("over", [None, 3, "1w"])
def test_a_plan_adds_up_with_late_ended_and_closed_series(rows, over):
    behind = (rows.store == "b") & (rows["at"] > "2030-02-07")
    ended = (rows.store == "a") & (rows.item == 0) & (rows["at"] > "2030-01-10")
    closed = (rows.item == 2) & (rows["at"].dt.day_of_week == 6)
    model = taught(rows[~(behind | ended | closed)], 9, SERIES)
    with pytest.warns(UserWarning, match=r"such as \('a', 0\), ended"):
        plan = model.what_if(adjustments=[{"item": 1, "factor": 1.1}]).plan(LEVELS, over=over)
    assert_adds_up(plan)
    assert plan["at"].min() >= pd.Timestamp("2030-02-10")
    assert plan.groupby("level").size().tolist() == [n * plan["at"].nunique() for n in (2, 5, 1)]


def test_a_plan_of_totals_is_the_plan_over_their_span(outlook):
    direct, nested = outlook.plan(LEVELS, over="1mo"), outlook.total("1mo").plan(LEVELS)
    assert_adds_up(nested)
    assert nested.plan.tolist() == pytest.approx(direct.plan.tolist())


def test_the_users_columns_keep_their_names(rows):
    frame = pl.DataFrame({"level": [*rows.store], "plan": [*rows.item], "y": [*rows.y]})
    model = ConformalForecaster(2, series=["level", "plan"])
    model.learn_many(frame, "y")
    plan = model.what_if().plan([[], "level"])
    assert plan.columns[:5] == ["level_", "level", "plan", "step", "plan_"]
    assert plan["level"].to_list() == [None, None, "a", "a", "b", "b"]
    assert plan["level_"].to_list() == ["total"] * 2 + ["level"] * 4


def test_the_part_of_a_period_that_has_passed_counts_as_observed(rows, outlook):
    steps = outlook.to_frame()
    months = outlook.total("1mo").to_frame()
    assert months["at"].astype(str).tolist() == ["2030-02-28", "2030-03-31"] * 6
    both = pd.concat([rows, steps.rename(columns={"mean": "y"})])
    both = both[both["at"].between("2030-02-01", "2030-03-31")]
    sums = both.groupby([*SERIES, both["at"].dt.month]).y.sum()
    assert months["mean"].tolist() == pytest.approx(sums.tolist())

    observed = rows.y[rows["at"] >= "2030-01-01"].sum()
    rest = outlook.total(over=50, by=[])
    for quarter in (outlook.total("1q", []), outlook.total(by="store").total("1q", [])):
        assert quarter.quantile([0.1, 0.9]) == pytest.approx(observed + rest.quantile([0.1, 0.9]))
        assert quarter.explain().observed.item() == observed
    assert quarter.sample(5) == pytest.approx(observed + rest.sample(5))
    past = outlook.total("1mo", []).plot().lines[0].get_ydata()
    assert past.tolist() == rows.groupby(rows["at"].dt.month, sort=False).y.sum().tolist()[:2]


def test_a_label_that_the_period_lacks_is_pointed_out(rows):
    model = taught(rows.drop(index=65), 19, SERIES)
    with pytest.warns(UserWarning, match=r"lacks 1 of its labels, as in the series \('a', 0\)"):
        model.what_if().total("1mo")


def test_a_day_of_hours_goes_by_the_wall_clock():
    times = pd.date_range("2030-03-28", "2030-03-31 05:00", freq="h", tz="Europe/Berlin")
    rows = pd.DataFrame({"at": times, "y": np.random.default_rng(0).normal(10, 1, len(times))})
    outlook = taught(rows, 45, None).what_if()
    days = outlook.total("1d").to_frame()
    assert days["at"].dt.hour.tolist() == [23, 23]
    assert days["mean"].tolist() == pytest.approx(
        [rows.y[-5:].sum() + outlook.mean[:18].sum(), outlook.mean[18:42].sum()]
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda outlook: outlook.total("1y"), "stop at 2030-04-05, before the end"),
        (lambda outlook: outlook.total("1m"), "shorter than a step"),
        (lambda outlook: outlook.total("28d"), "no period of the calendar"),
        (lambda outlook: outlook.total(3).total("1q"), "sums over time already"),
        (lambda outlook: outlook.plan("store"), "a list of lists"),
        (lambda outlook: outlook.plan([["region"]]), "'region' is not one"),
    ],
)
def test_what_makes_no_sense_is_refused(outlook, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(outlook)


def validate(rows, horizon=7, **options):
    model = ConformalForecaster(horizon, time="at", series=SERIES)
    return cross_validate(model, rows, "y", windows=3, every=4, quantiles=[0.9], **options)


@pytest.mark.parametrize("by", [None, ["store"], []])
def test_a_validation_judges_totals_against_the_sums_of_the_labels(rows, by):
    columns = SERIES if by is None else by
    steps, totals = validate(rows), validate(rows, total_over=3, total_by=by)
    sums = steps[steps.horizon <= 3].groupby(["origin", *columns])[["mean", "label", "baseline"]]
    assert list(totals) == [*columns, *list(steps)[2:]]
    assert totals[["mean", "label", "baseline"]].to_numpy() == pytest.approx(sums.sum().to_numpy())
    # The mean absolute difference of two sums of Poisson counts.
    n_terms = 3 * 6 // len(totals[totals.origin == totals.origin[0]])
    assert totals.scale.mean() == pytest.approx(np.sqrt(2 * 4 * n_terms * 2 / np.pi), rel=0.3)
    assert score(totals).n.item() == len(totals)


def test_a_validated_total_counts_closed_days_and_needs_every_other_label(rows):
    is_missing = (rows.store == "a") & (rows.item == 0) & (rows["at"] == "2030-02-08")
    kept = rows[(rows["at"].dt.day_of_week < 6) & ~is_missing]
    totals = validate(kept, total_over=7, total_by="store")
    assert totals.store.tolist() == [*"ababb"]
    assert totals.label.iloc[-1] == kept.query("store == 'b' and at > '2030-02-02'").y.sum()


def test_a_validated_period_has_what_was_observed_in_its_label(rows):
    totals = validate(rows, total_over="1mo", total_by=[])
    assert totals.label.tolist() == [rows.y[rows["at"].dt.month == 1].sum()] * 2
    with pytest.raises(ValueError, match="no origin has"):
        validate(rows, total_over="1q")
    with pytest.raises(ValueError, match="at most the horizon, 7"):
        validate(rows, total_over=8)


def two_items(last_of_second):
    """Months of about 100 up to October 2030. The second item's labels stop earlier."""
    months = pd.date_range("2027-01", "2030-10", freq="MS")
    rows = pd.MultiIndex.from_product([[1, 2], months], names=["item", "at"]).to_frame(index=False)
    rows["y"] = np.random.default_rng(0).normal(100, 1, len(rows))
    return rows[(rows["item"] == 1) | (rows["at"] <= last_of_second)]


@pytest.mark.parametrize("n_months", [2, 6])
def test_an_item_that_has_ended_counts_in_its_year_with_what_it_sold(n_months):
    model = ConformalForecaster(3, time="at", series="item")
    model.learn_many(two_items(f"2030-{n_months:02}"), "y")
    with pytest.warns(UserWarning, match="such as 2, ended"):
        plan = model.what_if().plan([[], ["item"]], over="1y")
    expected = [1200 + 100 * n_months, 1200, 100 * n_months]
    assert plan["plan"].tolist() == pytest.approx(expected, abs=12)
    assert plan["forecast"].tolist() == pytest.approx(expected, abs=12)
    assert set(plan["at"]) == {pd.Timestamp("2030-12")}


def test_an_item_that_is_months_behind_is_named():
    model = ConformalForecaster(12, time="at", series="item")
    model.learn_many(two_items("2030-06"), "y")
    with pytest.warns(UserWarning, match="such as 2, are up to 4 steps behind"):
        model.what_if().total(by=[])


@pytest.mark.filterwarnings("ignore:the totals lack")
@pytest.mark.parametrize("n_given", [2, 4])
def test_an_item_that_is_launched_later_is_0_until_then(n_given):
    model = ConformalForecaster(4, time="at", series="item")
    model.learn_many(two_items("2030-10").assign(size="large"), "y")
    months = pd.date_range("2030-11", periods=6, freq="MS")
    rows = [{"item": item, "at": at} for item in (1, 2) for at in months[:4]]
    rows += [{"item": 3, "at": at, "size": "large"} for at in months[2 : 2 + n_given]]
    outlook = model.what_if(rows)
    assert len(outlook) == 8 + n_given
    plan = outlook.plan([[]])
    assert plan["at"].tolist() == months[:4].tolist()
    assert plan["plan"].tolist() == pytest.approx([200, 200, 300, 300], abs=8)


def test_an_adjustment_of_rare_sales_is_told_and_judged_by_the_means():
    random = np.random.default_rng(0)
    days = pd.date_range("2030-01-01", periods=130)
    rows = pd.MultiIndex.from_product([range(20), days], names=["item", "at"]).to_frame(index=False)
    is_later = rows["at"] >= days[100]
    rows["y"] = random.poisson(np.where(is_later, 0.5, 0.2))
    model = ConformalForecaster(30, time="at", series="item")
    model.learn_many(rows[~is_later], "y")
    outlook = model.forecast_distribution(adjustments=[{"factor": 2}])
    assert "your adjustment adds" in outlook.in_words()
    model.learn_many(rows[is_later], "y")
    assert model.adjustment_scores()["helped"].tolist() == [True]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"at": "2030-11-29", "until": "2030-12-02"}, "less than a step"),
        ({"item": [1, 2]}, "a line to each"),
    ],
)
def test_a_line_that_could_only_be_misread_is_refused(line, cause):
    model = ConformalForecaster(3, time="at", series="item")
    model.learn_many(two_items("2030-10"), "y")
    with pytest.raises(ValueError, match=cause):
        model.what_if(adjustments=[line | {"factor": 0}])
