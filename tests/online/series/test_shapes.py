"""Ordinary shapes of a single series, which every model with a time must get right."""

import numpy as np
import pandas as pd
import pytest

from streamcp.online import ConformalForecaster
from tests.online.series.cases import ahead, coverage, every_model, every_seed

pytestmark = pytest.mark.filterwarnings("ignore:the label")
STEPS = np.arange(400)


@every_model
@every_seed
def test_growth_that_levels_off_stays_there_and_is_smooth(model, seed):
    labels = 1000 / (1 + np.exp((100 - STEPS[:210]) / 20)) + np.random.default_rng(seed).normal(
        0, 4, 210
    )
    table = ahead(model, labels[:150], 60)
    assert table.forecast.to_numpy() == pytest.approx(labels[150:], rel=0.1)
    assert table.forecast.diff().abs().max() < 20
    assert coverage(table, labels[150:]) >= 0.8


@every_model
@every_seed
def test_a_steady_trend_goes_on(model, seed):
    noise = np.random.default_rng(seed).normal(0, seed, 48)
    line = 100 + 10.0 * STEPS[:60]
    assert ahead(model, line[:48] + noise, 12, "MS").forecast.to_numpy() == pytest.approx(
        line[48:], rel=0.02
    )
    growth = 100 * 1.05 ** STEPS[:60]
    found = ahead(model, growth[:48] + noise, 12, "MS").forecast.to_numpy()
    assert found == pytest.approx(growth[48:], rel=0.06)


@every_model
def test_decay_never_goes_below_zero(model):
    labels = 1000 * np.exp(-STEPS[:210] / 35)
    table = ahead(model, labels[:120], 90)
    assert table.lower.min() >= 0
    assert coverage(table, labels[120:]) >= 0.8


@every_model
@every_seed
def test_a_spike_at_the_end_is_not_believed_until_another_bears_it_out(model, seed):
    usual = np.random.default_rng(seed).poisson(100, 120)
    assert ahead(model, [*usual, 500], 7).forecast[1:].to_numpy() == pytest.approx(100, rel=0.15)
    assert ahead(model, [*usual, 500, 490, 510], 1).forecast[0] > 350


@every_model
def test_nor_is_it_in_the_very_next_step(model):
    pasts = np.random.default_rng(0).poisson(100, (5, 120))
    found = [ahead(model, [*usual, 500], 1).forecast[0] for usual in pasts]
    assert found == pytest.approx([100] * 5, rel=0.1)


@every_model
@every_seed
def test_a_shift_at_the_end_is_followed(model, seed):
    labels = 100 + 50 * (STEPS[:130] >= 120) + np.random.default_rng(seed).normal(0, 3, 130)
    table = ahead(model, labels[:123], 7)
    assert table.forecast.to_numpy() == pytest.approx(150, rel=0.07)
    assert coverage(table, labels[123:]) >= 0.8


@every_model
@every_seed
def test_a_dip_that_passed_does_not_come_back_next_year(model, seed):
    usual = 1000 + 250 * np.sin((STEPS[:96] - 2) * np.pi / 6)
    labels = usual + np.random.default_rng(seed).normal(0, 20, 96)
    labels[74:78] *= 0.1
    table = ahead(model, labels[:84], 12, "MS")
    assert table.forecast[5] == pytest.approx(1250, rel=0.06)
    assert coverage(table, labels[84:]) >= 0.8


@every_model
def test_a_season_is_covered_after_an_off_season(model):
    shares = []
    for seed in range(3):
        labels = np.random.default_rng(seed).poisson(200 * (STEPS[:60] % 12 >= 10))
        table = ahead(model, labels[:45], 15, "MS")
        assert table.forecast[labels[45:] == 0].max() < 5
        shares.append(coverage(table[labels[45:] > 0], labels[45:][labels[45:] > 0]))
    assert np.mean(shares) >= 0.8


@every_seed
def test_so_is_a_summer_by_day(seed):
    is_summer = pd.date_range("2020-01-01", periods=1330).month.isin([6, 7, 8])
    labels = np.random.default_rng(seed).poisson(30 * is_summer)
    table = ahead("forecaster", labels[:1230], 100)
    assert coverage(table[is_summer[1230:]], labels[1230:][is_summer[1230:]]) >= 0.8


@every_model
@every_seed
def test_a_peak_that_was_seen_once_passes_and_may_come_again(model, seed):
    noise = np.random.default_rng(seed).normal(0, 3, 24)
    year = np.tile([100] * 10 + [150, 300], 2) + noise
    table = ahead(model, year[:14], 10, "MS")
    assert table.forecast[0] == pytest.approx(100, rel=0.12)
    assert table.lower[9] <= 300 <= table.upper[9]


@every_model
def test_a_peak_that_ends_the_first_year_is_taken_to_pass(model):
    years = np.array([100] * 10 + [150, 300]) + np.random.default_rng(0).normal(0, 3, (3, 12))
    found = [ahead(model, year, 1, "MS").forecast[0] for year in years]
    assert found == pytest.approx([100] * 3, rel=0.15)


@every_model
def test_one_great_december_lies_in_the_next_ones_interval(model):
    labels = 100 + 900 * (STEPS[:23] == 11) + np.random.default_rng(0).normal(0, 3, (10, 23))
    tables = [ahead(model, each, 2, "MS") for each in labels]
    assert coverage(pd.concat([table[:1] for table in tables]), 1000) >= 0.8
    assert [table.forecast[1] for table in tables] == pytest.approx([100] * 10, rel=0.1)


@every_model
@pytest.mark.parametrize("length", [5, 10, 23])
def test_a_cycle_off_the_calendar_is_no_worse_than_repeating_it(model, length):
    labels = (
        100
        + 20 * np.sin(STEPS[:230] * 2 * np.pi / length)
        + np.random.default_rng(length).normal(0, 2, 230)
    )
    repeated = np.resize(labels[200 - length : 200], 30)
    errors = ahead(model, labels[:200], 30).forecast - labels[200:]
    assert errors.abs().mean() <= np.abs(repeated - labels[200:]).mean()


def test_a_constant_series_gets_a_narrow_interval():
    table = ahead("forecaster", np.full(30, 1000.5), 7)
    assert table[["lower", "upper"]].to_numpy() == pytest.approx(1000.5, rel=0.01)


def sparse_means():
    pasts = (np.random.default_rng(seed).poisson(0.4, 400) for seed in range(8))
    return np.array([ahead("forecaster", labels, 14)["mean"].mean() for labels in pasts])


def test_the_mean_of_sparse_counts_is_unbiased():
    assert sparse_means().mean() == pytest.approx(0.4, abs=0.05)


def test_it_is_near_their_rate_in_every_series():
    assert sparse_means() == pytest.approx(0.425, abs=0.125)


@pytest.mark.parametrize(
    ("times", "lengths", "seasons"),
    [
        (pd.date_range("2030", periods=600, freq="h"), [24], [24, 168, 8736]),
        (pd.date_range("2030", periods=600, freq="h"), [24, 50], [24, 50, 168]),
        (pd.date_range("2030", periods=300), [], [7, 365]),
        (pd.date_range("2030", periods=300), [7, 10], [7, 10, 365]),
        (range(600), [], []),
        (range(600), [11, 37, 59], [11, 37, 59]),
    ],
)
def test_up_to_three_seasons_are_found(times, lengths, seasons):
    random = np.random.default_rng(0)
    labels = random.normal(0, 0.3, len(times)) + random.normal(0, 0.1, len(times)).cumsum()
    for k, length in enumerate(lengths):
        labels += np.resize(random.normal(0, 6 / 3**k, length), len(times))
    model = ConformalForecaster(1, time="at")
    model.learn_many(pd.DataFrame({"at": times}), labels)
    assert model.found_seasons == seasons


@pytest.mark.parametrize("n_months", [72, 96, 144])
@pytest.mark.parametrize(
    "size", [lambda t: 40 + 0.8 * t, lambda t: 60 * np.exp(-t / 50)], ids=["grows", "fades"]
)
def test_a_season_whose_size_changes_is_one_season(n_months, size):
    months = np.arange(n_months)
    labels = 100 + 2 * months + size(months) * np.sin(months * np.pi / 6)
    labels += np.random.default_rng(0).normal(0, 2, n_months)
    model = ConformalForecaster(1, time="at")
    model.learn_many(
        pd.DataFrame({"at": pd.date_range("2015", periods=n_months, freq="MS")}), labels
    )
    assert model.found_seasons == [12]


def test_a_pattern_by_the_day_of_the_month_is_found():
    days = pd.date_range("2030-01-01", periods=430)
    labels = 100 + 80 * days.day.isin([1, 15]) + np.random.default_rng(0).normal(0, 3, 430)
    errors = ahead("forecaster", labels[:400], 30, start="2030").forecast - labels[400:]
    assert errors.abs().max() < 20
