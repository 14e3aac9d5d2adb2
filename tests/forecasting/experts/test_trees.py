import numpy as np
import pytest
from scipy.stats import norm

from streamcp.forecasting.experts.trees.boosted import Booster
from streamcp.forecasting.experts.trees.forest import Forest
from streamcp.forecasting.experts.trees.history import TrainingRows
from streamcp.uncertainty.distributions import LEVELS


def rows_of(X, y):
    rows = TrainingRows(len(X), False)
    for x, label in zip(X, y, strict=True):
        rows.append(x, (label, np.nan))
    return rows


def test_a_forest_finds_a_spread_that_leaves_the_mean_alone_and_takes_in_later_rows():
    generator = np.random.default_rng(0)
    X = generator.uniform(-1, 1, (4000, 3))
    rows = rows_of(X, generator.normal(size=4000) * np.where(X[:, 0] > 0, 3, 1))
    forest = Forest.grow(rows, 0, np.arange(3), (30, 20, 1.0), generator)
    probes = np.array([[-0.6, 0, np.nan], [0.6, 0, 0]])
    quiet, noisy = forest.quantiles(probes, rows, 0)[:, 5:-5]
    assert quiet == pytest.approx(norm.ppf(LEVELS[5:-5]), abs=0.35)
    assert noisy == pytest.approx(3 * norm.ppf(LEVELS[5:-5]), abs=1)
    assert forest.importances.argmax() == 0
    for _ in range(64):
        rows.append(probes[1], (7, np.nan))
    assert set(forest.quantiles(probes, rows, 0)[1]) == {7}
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
        if rows.admits(1.0, 1000):
            rows.append(np.zeros(1), (i, i))
        if rows.is_due:
            rows.start_growth(0)
    assert 500 <= len(rows) <= 650
    assert oldest[0] <= rows.targets[:, 0].min() <= oldest[1] < rows.targets[:, 0].max() + 5000
