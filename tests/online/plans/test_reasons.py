"""The parts of a forecast add up to it, and are near the true ones on synthetic series."""

import math

import numpy as np
import pandas as pd
import pytest

from streamcp.files import dumps, loads
from streamcp.online import ConformalForecaster
from tests.online.plans.panels import long, taught

HORIZON = 28


def parts_of(frame):
    return frame.iloc[:, list(frame).index("forecast") + 1 :]


def assert_adds_up(outlook):
    frame = outlook.explain()
    assert frame.forecast.tolist() == outlook.forecast.tolist()
    assert parts_of(frame).sum(axis=1).tolist() == pytest.approx(outlook.forecast, abs=1e-9)
    return frame


def size(found, true):
    """The least-squares factor from the true part to the one that was found."""
    return np.asarray(found) @ np.asarray(true) / np.square(true).sum()


def forecast(rows, horizon=HORIZON, **options):
    is_past = rows["at"] < rows["at"].unique()[-horizon]
    model = taught(rows[is_past], horizon, **options)
    return model, rows[~is_past].drop(columns="y")


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    steps = np.arange(500)
    rows = long(np.zeros((1, 500)))
    rows["promotion"] = 1.0 * (random.random(500) < 0.15)
    rows["price"] = random.normal(10, 1, 500)
    rows["noise"] = random.normal(size=500)
    true = pd.DataFrame({"level": 100 + 0.2 * 471, "trend": 0.2 * (steps - 471)})
    true["season"] = 20 * np.sin(2 * np.pi * steps / 7)
    true["holidays"] = 60.0 * (steps % 40 == 0)
    true["promotion"] = 40 * rows.promotion
    true["price"] = -10 * (rows.price - rows.price[:-HORIZON].mean())
    rows["y"] = true.sum(axis=1) + random.normal(0, 1, 500)
    fairs = dict.fromkeys(rows["at"][true.holidays > 0], "fair")
    return *forecast(rows, holidays=fairs), true[-HORIZON:]


def test_each_part_is_within_a_tenth_of_its_true_size(shop):
    model, future, true = shop
    frame = assert_adds_up(model.what_if(future))
    assert list(frame) == ["id", "at", "forecast", *true, "noise"]
    assert {name: size(frame[name], true[name]) for name in true} == pytest.approx(
        dict.fromkeys(true, 1), abs=0.1
    )
    assert (frame.noise.abs() < 0.02 * frame.forecast).all()
    assert frame.promotion[future.promotion.to_numpy() == 0].abs().max() < 1
    assert np.ptp(frame.level) < 1e-9


def test_later_learning_and_a_saved_file_leave_an_explanation_as_it_was(shop):
    model, future, _ = shop
    expected = model.what_if(future).explain()
    copy = loads(dumps(model))
    outlook = copy.forecast_distribution(future)
    copy.learn_many(future.assign(y=300 - 50 * future.promotion), "y")
    copy.forget(series=0)
    assert outlook.explain().equals(expected)
    assert outlook[5:9].explain().equals(expected[5:9].reset_index(drop=True))


def test_totals_and_adjustments_have_parts_too(shop):
    model, future, _ = shop
    plain = model.what_if(future)
    adjusted = model.what_if(future, adjustments=[{"factor": 1.1}])
    frame = assert_adds_up(adjusted)
    assert frame.adjustment.tolist() == pytest.approx(0.1 * plain.forecast)
    before = parts_of(plain.explain())
    assert parts_of(frame).iloc[:, :-1].to_numpy() == pytest.approx(before.to_numpy())
    total = assert_adds_up(adjusted.total(over=HORIZON))
    assert parts_of(total).iloc[0].tolist() == pytest.approx(parts_of(frame).sum().tolist(), abs=15)
    assert "observed" in assert_adds_up(adjusted.total("1w"))


def test_the_words_and_the_picture_name_the_parts_that_matter(shop):
    model, future, _ = shop
    outlook = model.what_if(future)
    words = outlook.in_words()
    assert words.startswith("The forecast has a level of 19")
    assert "promotion adds as much as " in words
    assert "need not be its cause" in words
    assert "noise" not in words
    labels = [text.get_text().strip() for text in outlook.plot_parts().get_legend().get_texts()]
    assert set(labels) == {"level", "forecast", *parts_of(outlook.explain())} - {"noise"}


def test_factors_are_told_in_the_labels_units_for_series_of_any_size():
    random = np.random.default_rng(1)
    sizes = np.array([[10], [100], [1000]])
    media = random.choice(["tv", "radio", None], (3, 300), p=[0.1, 0.1, 0.8])
    prices = sizes * np.where(random.random((3, 300)) < 0.2, 0.8, 1.0)
    lifts = np.select([media == "tv", media == "radio"], [2, 1.3], 1)
    rows = long(sizes * lifts * random.lognormal(0, 0.02, (3, 300)))
    rows = rows.assign(medium=media.ravel(), price=prices.ravel(), kind=rows.id % 2)
    model, future = forecast(rows)
    frame = assert_adds_up(model.what_if(future))
    true = (sizes * (lifts - 1))[:, -HORIZON:]
    found = frame.medium.to_numpy().reshape(3, -1)
    assert [size(*pair) for pair in zip(found, true, strict=True)] == pytest.approx(
        [1] * 3, abs=0.1
    )
    assert frame.level.to_numpy()[::HORIZON] == pytest.approx(sizes[:, 0], rel=0.05)
    assert (frame.price.abs() < 0.02 * frame.forecast).all()
    assert not frame.kind.any()


def test_a_long_season_is_no_trend():
    steps = np.arange(1200)
    season = 30 * np.sin(2 * np.pi * steps / 365.25)
    rows = long((100 + season + np.random.default_rng(2).normal(size=1200))[None])
    frame = assert_adds_up(forecast(rows, 60)[0].what_if())
    assert size(frame.season, season[-60:]) == pytest.approx(1, abs=0.1)
    assert frame.level[0] == pytest.approx(100, abs=3)
    assert frame.trend.abs().max() < 4


def test_a_level_that_wanders_is_no_season():
    walks = 100 + np.random.default_rng(3).normal(size=(6, 900)).cumsum(axis=1)
    frame = assert_adds_up(taught(long(walks), HORIZON).what_if())
    assert frame.season.abs().mean() < 0.5
    assert frame.level.to_numpy()[::HORIZON] == pytest.approx(walks[:, -1], abs=1.5)


def test_a_past_feature_has_the_part_that_it_foretells():
    random = np.random.default_rng(4)
    visits = random.normal(size=(8, 204))
    lead = 10 * np.roll(visits, 4, axis=1)
    rows = long(100 + lead + random.normal(size=lead.shape)).assign(visits=visits.ravel())
    frame = assert_adds_up(forecast(rows, 4, past_features="visits")[0].what_if())
    assert size(frame.visits, lead[:, -4:].ravel()) == pytest.approx(1, abs=0.2)


def test_a_total_of_rare_sales_shows_what_its_medians_hide():
    random = np.random.default_rng(5)
    is_on = random.random((20, 228)) < 0.25
    rows = long(random.poisson(np.where(is_on, 0.6, 0.15))).assign(promotion=1.0 * is_on.ravel())
    model, future = forecast(rows, bounds=(0, math.inf))
    outlook = model.what_if(future)
    assert assert_adds_up(outlook).forecast.mean() < 0.1
    total = assert_adds_up(outlook.total(HORIZON, []))
    assert total.promotion.item() == pytest.approx(0.45 * future.promotion.sum(), rel=0.4)


def test_closed_days_late_and_new_series_and_further_experts():
    class Seventy:
        def forecast(self, queries):
            return np.full(len(queries), 70.0)

    rows = long(np.random.default_rng(6).normal(100, 1, (2, 60))).assign(size=1.0)
    rows = rows[(rows["at"].dt.day_of_week < 6) & ((rows.id == 0) | (rows["at"] < "2030-03-01"))]
    model = taught(rows, 7, experts=[Seventy()])
    future = long(np.zeros((3, 9)), start="2030-03-01").assign(size=1.0).drop(columns="y")
    outlook = model.what_if(future[(future["at"].dt.day_of_week < 6) | (future.id == 2)])
    assert assert_adds_up(outlook).level.between(60, 105).all()
    totals = assert_adds_up(outlook.total(over=7))
    assert totals.level[:2].between(6 * 60, 6 * 105).all()


def test_a_column_of_the_user_never_takes_the_place_of_a_part():
    random = np.random.default_rng(7)
    rows = long(random.normal(50, 1, (2, 60)), {"level": ["low", "high"]})
    rows = rows.assign(trend=random.normal(size=120), season=random.choice([*"ab"], 120))
    model, future = forecast(rows.assign(y=rows.y + 10 * rows.trend), 5, series="level")
    frame = assert_adds_up(model.what_if(future))
    assert list(frame)[3:] == ["level_", "trend", "season", "trend_", "season_"]
    assert frame.level.tolist() == future.level.tolist()
    assert np.corrcoef(frame.trend_, future.trend)[0, 1] > 0.9


@pytest.mark.parametrize("labels", [[5, 6], [0] * 30, [1e90, 2e90] * 20])
@pytest.mark.parametrize("horizon", [1, 3])
def test_odd_histories_have_parts(labels, horizon):
    model = ConformalForecaster(horizon)
    model.learn_many(pd.DataFrame({"y": labels}), "y")
    outlook = model.what_if()
    assert sum(outlook.parts().values()) == pytest.approx(outlook.forecast)
    assert "has a level of" in outlook.in_words()
    assert outlook[:0].explain().empty


def explained_with_peaks(weeks):
    values = 100 + np.random.default_rng(8).normal(size=(4, 105))
    values[:, weeks] += 150
    return assert_adds_up(taught(long(values, step="W"), 21).what_if())


def test_peaks_that_the_forecast_repeats_are_its_season_although_one_of_them_moves():
    frame = explained_with_peaks([1, 2, 53, 54, 8, 9, 63, 64])
    assert frame.forecast.max() > 130
    assert frame.trend.abs().max() < 8


def test_peaks_that_mostly_came_at_other_times_make_no_trend():
    frame = explained_with_peaks([1, 2, 53, 54, 8, 9, 63, 64, 44, 95])
    assert frame.trend.abs().max() < 8


@pytest.mark.parametrize("phase", range(0, 12, 2))
def test_a_season_that_grows_with_the_level_leaves_a_year_its_trend(phase):
    months = np.arange(96)
    values = (100 + 2 * months) * (1 + 0.4 * np.sin((months + phase) * np.pi / 6))
    values += np.random.default_rng(phase).normal(0, 3, 96)
    frame = assert_adds_up(taught(long(values[np.newaxis], step="MS"), 12).what_if())
    assert frame.trend.iloc[-1] == pytest.approx(24, rel=0.3)
