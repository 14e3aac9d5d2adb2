"""Paths have the issued quantiles and the past's dependence, and totals are their sums."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamcp.files import dumps, loads
from streamcp.online import ConformalForecaster
from tests.online.plans.panels import long, taught

KEYS = {"store": np.repeat([*"abc"], 4), "item": np.tile(range(4), 3)}


@pytest.fixture(scope="module")
def stores():
    """The items of a store share four fifths of their variance, and nothing lasts."""
    random = np.random.default_rng(0)
    values = 50 + 2 * random.normal(size=(3, 150)).repeat(4, axis=0) + random.normal(size=(12, 150))
    return taught(long(values, KEYS), series=["store", "item"])


@pytest.fixture(scope="module")
def outlook(stores):
    return stores.forecast_distribution()


def spread(outlook):
    return np.diff(outlook.quantile([0.16, 0.84])).mean() / 2


def test_paths_are_seeded_and_have_the_issued_quantiles(outlook):
    paths = outlook.sample(4000, seed=3)
    assert paths.shape == (4000, len(outlook))
    assert np.array_equal(paths, outlook.sample(4000, seed=3))
    assert not np.array_equal(paths, outlook.sample(4000, seed=4))
    for level in (0.05, 0.5, 0.9):
        assert (paths <= outlook.quantile(level)).mean(axis=0) == pytest.approx(level, abs=0.035)
    assert np.array_equal(outlook[5:9].sample(4000, seed=3), paths[:, 5:9])


def test_series_go_together_as_their_errors_did(outlook):
    paths = outlook.sample(3000).reshape(3000, 12, 4)
    correlations, is_same = np.corrcoef(paths[..., 0].T), np.equal.outer(*[KEYS["store"]] * 2)
    assert correlations[is_same & ~np.eye(12, dtype=bool)].mean() == pytest.approx(0.8, abs=0.1)
    assert correlations[~is_same].mean() == pytest.approx(0, abs=0.12)
    assert spread(outlook.total(by="store")) == pytest.approx(math.sqrt(64 + 4), rel=0.2)
    assert spread(outlook.total(by="item")) == pytest.approx(math.sqrt(15), rel=0.2)
    assert spread(outlook.total(over=4)) == pytest.approx(math.sqrt(20), rel=0.25)


def test_the_horizons_of_a_random_walk_go_together():
    walks = np.random.default_rng(1).normal(size=(10, 120)).cumsum(axis=1)
    total = taught(long(walks)).forecast_distribution().total(over=4)
    assert spread(total) == pytest.approx(math.sqrt(1 + 4 + 9 + 16), rel=0.15)


def test_series_that_offset_each_other_have_a_narrow_total():
    random = np.random.default_rng(2)
    swing = random.normal(size=150)
    values = np.array([swing, -swing]) + 0.2 * random.normal(size=(2, 150))
    assert spread(taught(long(values)).forecast_distribution().total(by=[])) < 0.6


def test_what_a_feature_explains_is_no_dependence():
    random = np.random.default_rng(3)
    weather = np.tile(random.normal(size=304), (6, 1))
    rows = long(5 * weather + random.normal(size=weather.shape)).assign(weather=weather.ravel())
    is_past = rows["at"] < rows["at"].unique()[300]
    outlook = taught(rows[is_past]).forecast_distribution(rows[~is_past])
    assert spread(outlook.total(by=[])) < 4 * spread(outlook)


@pytest.mark.parametrize(
    ("over", "by", "columns", "n_rows"),
    [
        (3, None, ["store", "item"], 12),
        (None, ["store"], ["store"], 12),
        (None, [], [], 4),
        (2, ("item",), ["item"], 4),
        (4, [], [], 1),
    ],
)
def test_a_total_is_a_forecast_whose_mean_adds_up(outlook, over, by, columns, n_rows):
    total, parts = outlook.total(over, by), outlook.to_frame()
    frame = total.to_frame(quantiles=[0.95])
    assert list(frame)[: len(columns) + 3] == [*columns, "at", "origin", "horizon"]
    assert len(frame) == len(total) == n_rows
    parts = parts[parts.horizon <= (over or 4)].assign(all=0)
    means = parts.groupby([*columns, "all" if over else "at"], sort=False)["mean"].sum()
    assert frame["mean"].tolist() == pytest.approx(means.tolist(), rel=1e-12)
    assert (frame.lower < frame.forecast).all()
    assert (frame.forecast < frame["q0.95"]).all()
    assert frame["at"].max() == parts["at"].max()
    assert total[0].quantile(0.95) == frame["q0.95"][0]
    assert total.plot().lines[0].get_ydata().mean() == pytest.approx(means.iloc[0], rel=0.05)


def test_totals_are_sums_of_the_same_paths(outlook):
    whole = outlook.total(over=4, by=[])
    assert whole.sample(50, seed=1)[:, 0] == pytest.approx(outlook.sample(50, seed=1).sum(axis=1))
    assert outlook.total(by="store").total(4, []).forecast == pytest.approx(whole.forecast)


def test_later_labels_and_a_saved_file_leave_the_paths_as_they_were(stores, outlook):
    model = loads(dumps(stores))
    early = model.forecast_distribution()
    assert np.array_equal(model.what_if().sample(5), outlook.sample(5))
    model.learn_many(long(np.full((12, 3), 55.0), KEYS, start="2030-05-31"), "y")
    assert np.corrcoef(early.sample(50).ravel(), outlook.sample(50).ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say what to add up"),
        ({"over": 5}, "reach only its first 4 steps"),
        ({"over": 0}, "over is a whole number from 1"),
        ({"by": "region"}, "'region' is not one"),
    ],
)
def test_a_total_that_makes_no_sense_is_refused(outlook, arguments, message):
    with pytest.raises(ValueError, match=message):
        outlook.total(**arguments)


def test_where_series_end_at_different_times_no_total_lacks_a_part_in_silence():
    rows = long(np.random.default_rng(4).normal(100, 1, (3, 40)))
    lasts = pd.to_datetime(rows.id.map({0: "2030-02-09", 1: "2030-02-08", 2: "2030-01-20"}))
    outlook = taught(rows[rows["at"] <= lasts]).forecast_distribution()
    with pytest.warns(UserWarning, match="such as 2, ended") as caught:
        frame = outlook.total(by=[]).to_frame()
    assert len(caught) == 1
    assert frame["at"].dt.day.tolist() == [10, 11, 12, 13]
    assert frame["mean"].tolist() == pytest.approx([200] * 4, abs=3)
    assert outlook.total(over=4).to_frame()["at"].dt.day.tolist() == [13, 12, 24]


def test_series_without_times_end_together_and_counts_stay_whole():
    counts = np.random.default_rng(5).poisson(3, 70)
    model = ConformalForecaster(3, (0, math.inf), series="id")
    model.learn_many(pl.DataFrame({"id": [0] * 30 + [1] * 40, "y": counts}), "y")
    total = model.forecast_distribution().total(by=[])
    assert total.to_frame()["step"].to_list() == [41, 42, 43]
    assert not (total.quantile([0.1, 0.33, 0.9]) % 1).any()


def test_a_history_of_two_labels_has_totals():
    total = taught(long(np.array([[5.5, 6.5]]))).forecast_distribution().total(over=2)
    assert total.lower < 12 < total.upper


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 4])
def test_the_mean_of_sparse_counts_is_unbiased(size):
    random = np.random.default_rng(6)
    sales = (random.random((400, 50)) < random.beta(1.5, 6, (400, 1))) * random.geometric(
        1 / size, (400, 50)
    )
    outlook = taught(long(sales, step="MS"), 6, bounds=(0, math.inf)).forecast_distribution()
    assert outlook.mean.mean() == pytest.approx(sales.mean(), rel=0.12)
    assert outlook.forecast.mean() < 0.3 * sales.mean()


def test_a_rare_shared_shock_leaves_the_usual_total_narrow_and_each_quantile_true():
    random = np.random.default_rng(7)
    shocks = 8 * random.normal(size=400) * (random.random(400) < 0.1)
    outlook = taught(long(shocks + random.normal(size=(20, 400))), 2).forecast_distribution()
    total, paths = outlook.total(by=[]), outlook.sample(5000)
    inner, outer = (np.diff(total.quantile([tail, 1 - tail])).mean() for tail in (0.25, 0.025))
    assert outer > 4 * inner
    for level in (0.02, 0.3, 0.9):
        assert (paths <= outlook.quantile(level)).mean() == pytest.approx(level, abs=0.01)


@pytest.mark.parametrize("step", ["MS", "ME"])
def test_totals_of_strongly_seasonal_months_cover_their_share(step):
    """Their errors do not go together, which only the past of each series can show."""
    random = np.random.default_rng(8)
    season = 40 * np.sin(2 * np.pi * (np.arange(54) / 12 + random.random((300, 1))))
    values = 200 + season + 3 * random.normal(size=season.shape)
    outlook = taught(long(values[:, :48], step=step), 6).what_if()
    lower, upper = outlook.total(over=6).quantile([0.1, 0.9]).T
    sums = values[:, 48:].sum(axis=1)
    assert 0.75 <= np.mean((lower <= sums) & (sums <= upper)) <= 0.88
