import numpy as np
import pytest
from scipy.stats import norm

from streamcp.forecasting.experts.trees.boosted import Booster
from streamcp.forecasting.experts.trees.forest import Forest
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.uncertainty.distributions import LEVELS


def rows_of(X, y):
    rows = TrainingRows(len(X), False)
    rows.extend(X, np.column_stack([y, np.full(len(y), np.nan)]), np.ones(len(y)), 1)
    return rows


def quantiles(forest, X, rows):
    found = np.empty((len(X), 1, len(LEVELS)))
    forest.write_quantiles(X, rows, 0, found)
    return found[:, 0]


def test_a_forest_finds_a_spread_that_leaves_the_mean_alone_and_takes_in_later_rows():
    generator = np.random.default_rng(0)
    X = generator.uniform(-1, 1, (4000, 3))
    rows = rows_of(X, generator.normal(size=4000) * np.where(X[:, 0] > 0, 3, 1))
    forest = Forest.grow(rows, 0, np.arange(3), (30, 20, 1.0), generator)
    probes = np.array([[-0.6, 0, np.nan], [0.6, 0, 0]])
    quiet, noisy = quantiles(forest, probes, rows)[:, 5:-5]
    assert quiet == pytest.approx(norm.ppf(LEVELS[5:-5]), abs=0.35)
    assert noisy == pytest.approx(3 * norm.ppf(LEVELS[5:-5]), abs=1)
    assert forest.importances.argmax() == 0
    rows.extend(np.tile(probes[1], (64, 1)), np.tile([7, np.nan], (64, 1)), np.ones(64), 1)
    assert set(quantiles(forest, probes, rows)[1]) == {7}
    assert Forest.grow(rows, 1, np.arange(3), (1, 1, 1.0), generator) is None


def test_a_booster_learns_a_product_in_spite_of_wild_labels():
    generator = np.random.default_rng(0)
    X = generator.uniform(0, 1, (6000, 5))
    truth = X[:, 0] * X[:, 1] + (X[:, 2] > 0.5)
    labels = truth + generator.normal(0, 0.1, 6000) + 5 * (generator.random(6000) < 0.02)
    booster = Booster.grow(rows_of(X[:5000], labels[:5000]), np.arange(5), generator)
    assert np.abs(booster.predict(X[5000:]) - truth[5000:]).mean() < 0.05
    assert booster.importances[:3].sum() > 0.85


@pytest.mark.parametrize(("is_sample", "oldest"), [(False, (49_000, 50_000)), (True, (0, 5000))])
def test_the_history_is_capped_and_is_the_latest_rows_or_a_sample_of_all(is_sample, oldest):
    rows = TrainingRows(500, is_sample)
    for i in range(50_000):
        rows.extend(np.zeros((1, 1)), np.array([[i, i]]), np.ones(1), 1000)
        if rows.is_due:
            rows.start_growth(0)
    assert 500 <= len(rows) <= 650
    assert oldest[0] <= rows.targets[:, 0].min() <= oldest[1] < rows.targets[:, 0].max() + 5000


def test_rows_reach_the_leaves_that_they_were_grown_in_where_single_floats_are_coarse():
    """Near 1e7 single floats are 1 apart, so the nearest to a threshold is often above it."""
    X = 1e7 + np.arange(400)[:, np.newaxis] % 20.0
    rows = rows_of(X, X[:, 0] - 1e7)
    forest = Forest.grow(rows, 0, np.arange(1), (10, 1, 1.0), np.random.default_rng(0))
    # Each leaf holds one value, so any other leaf would mix two.
    assert (quantiles(forest, X[:20], rows) == np.arange(20)[:, np.newaxis]).all()


def test_a_booster_that_inherits_splits_follows_a_change_as_a_new_one_does():
    generator = np.random.default_rng(0)
    X = generator.uniform(0, 1, (4000, 5))
    last = Booster.grow(rows_of(X[:2000], X[:2000, 0]), np.arange(5), generator)
    truth = np.sin(6 * X[:, 1]) - X[:, 0]
    rows = rows_of(X[:3000], truth[:3000] + generator.normal(0, 0.1, 3000))
    heir, new = (Booster.grow(rows, np.arange(5), generator, each) for each in (last, None))
    errors = [np.abs(each.predict(X[3000:]) - truth[3000:]).mean() for each in (heir, new)]
    assert errors[0] < 2 * errors[1] < 0.1
