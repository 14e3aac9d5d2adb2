"""The filters are causal, have no unit, and can go on from where they stopped."""

import datetime as dt

import numpy as np
import pytest

from streamcp.forecasting.experts.network.examples import examples_of
from streamcp.forecasting.experts.network.filters import layout
from streamcp.forecasting.experts.network.filters.cycles import (
    DAYS_A_MONTH,
    DAYS_A_YEAR,
    cycle_before,
)
from streamcp.forecasting.experts.network.filters.walk import Series, Walker

every_season = pytest.mark.parametrize(
    "seasons", [[0, 0, 0], [12, 0, 0], [7, DAYS_A_MONTH, DAYS_A_YEAR], [6, 24, 168]]
)


def noisy(n=900):
    random = np.random.default_rng(0)
    values = 50 + 10 * np.sin(np.arange(n) * np.pi / 6) + random.normal(size=n).cumsum()
    values[np.arange(n) % 17 == 9] = np.nan
    return values


def series_of(values, seasons):
    return Series(values, np.zeros(len(values)), np.array(seasons, float), 0.0, 0.0)


def walk(series, origins, horizon, walkers=None):
    origins = np.array(origins)
    counts = np.array([len(origins)])
    return examples_of([series], counts, origins, origins + horizon, 0.0 * origins, (), walkers)


def read(values, seasons, origins, horizon=5):
    return walk(series_of(values, seasons), origins, horizon)


@every_season
@pytest.mark.parametrize("origin", [1, 3, 11, 30, 400, 800])
def test_no_later_label_reaches_an_example(seasons, origin):
    values = noisy()
    alone = read(values[: origin + 1], seasons, [origin])
    among = read(values, seasons, [0, origin - 1, origin, 899])[2:3]
    assert np.array_equal(alone.inputs, among.inputs)
    assert np.array_equal(alone.frames, among.frames)


@every_season
@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_examples_have_no_unit(seasons, factor):
    plain, scaled = (read(noisy() * each, seasons, [20, 500, 899]) for each in (1, factor))
    assert scaled.inputs == pytest.approx(plain.inputs, abs=1e-3)
    assert scaled.frames / factor == pytest.approx(plain.frames)


@every_season
def test_a_walker_goes_on_as_if_it_had_started_anew(seasons):
    values = noisy()
    walker = Walker(len(values))
    series = series_of(values, seasons)
    for origin in (3, 12, 12, 13, 400, 401, 100, 899):
        if origin == 401:  # Another series makes it start again.
            values = values + (np.arange(len(values)) == 50)
            series = series_of(values, seasons)
        resumed = walk(series, [origin], 40, [walker])
        assert np.array_equal(
            resumed.inputs, read(values[: origin + 1], seasons, [origin], 40).inputs
        )


def test_a_line_and_a_season_are_carried_on_exactly():
    steps = np.arange(60.0)
    line = read(3 + 2 * steps, [0, 0, 0], [59], 10)
    assert line.values(line.candidates)[0, layout.FIRST_TREND] == pytest.approx(141, rel=1e-5)
    season = read(10 + steps % 12, [12, 0, 0], [59], 10)
    added = season.values(season.candidates)[0, layout.N_TRACK_LEVELS : 3 * layout.N_TRACK_LEVELS]
    assert added == pytest.approx(19, rel=1e-5)


def test_the_medians_of_a_season_ignore_one_odd_cycle():
    values = 10.0 + np.arange(84) % 12
    values[74:78] = 1
    example = read(values, [12, 0, 0], [83], 6)
    medians = example.values(example.candidates)[0, layout.FIRST_CYCLE + np.array([4, 5])]
    assert medians == pytest.approx(15, rel=1e-5)


def test_the_likeliest_forecast_is_the_mean_of_noise_and_the_end_of_a_walk():
    shocks = np.random.default_rng(0).normal(size=600)
    for values, best in ((shocks, shocks.mean()), (shocks.cumsum(), shocks.sum())):
        example = read(values, [0, 0, 0], [599], 1)
        found = example.values(example.candidates)[0, layout.LIKELIEST]
        assert found == pytest.approx(best, abs=0.15)


@pytest.mark.parametrize(
    ("day", "season", "before"),
    [
        ("2024-12-25", DAYS_A_YEAR, "2023-12-25"),
        ("2025-12-25", DAYS_A_YEAR, "2024-12-25"),
        ("2024-03-15", DAYS_A_MONTH, "2024-02-15"),
        ("2023-03-31", DAYS_A_MONTH, "2023-02-28"),
        ("2024-01-01", DAYS_A_MONTH, "2023-12-01"),
    ],
)
def test_a_year_and_a_month_of_days_follow_the_dates(day, season, before):
    first = dt.date(2020, 1, 1)
    step = (dt.date.fromisoformat(day) - first).days
    found = cycle_before(step, season, float((first - dt.date(1970, 1, 1)).days))
    assert str(first + dt.timedelta(found)) == before
