"""Agreement with crepes and online-cp. docs/conformal.md explains where they differ."""

import crepes
import numpy as np
import online_cp
import pytest

from streamcp.conformal import (
    NearestNeighbours,
    ProbabilityConformal,
    ResidualConformal,
    RidgeResiduals,
    TransductiveConformal,
)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.9, 0.95])
def test_intervals_equal_those_of_crepes(level):
    residuals, forecasts = np.random.default_rng(0).normal(size=(2, 100))
    ours = ResidualConformal(np.zeros(100), residuals, bounds=(-3, 3))
    theirs = crepes.ConformalRegressor().fit(residuals)
    expected = theirs.predict_int(forecasts, confidence=level, y_min=-3, y_max=3)
    np.testing.assert_allclose([ours.interval(f, level) for f in forecasts], expected)


def test_crepes_is_one_rank_wider_where_floats_round_the_level():
    residuals = np.arange(1.0, 20)
    theirs = crepes.ConformalRegressor().fit(residuals).predict_int(np.zeros(1), confidence=0.9)
    assert theirs[0, 1] == 19
    assert ResidualConformal(np.zeros(19), residuals).interval(0, 0.9)[1] == pytest.approx(18)


@pytest.mark.parametrize("by_class", [False, True])
def test_p_values_of_classes_equal_those_of_crepes(by_class):
    generator = np.random.default_rng(1)
    rows = generator.multinomial(8, [0.5, 0.3, 0.2], 100) / 8  # Coarse, so that scores tie.
    labels = generator.integers(3, size=60)
    ours = ProbabilityConformal(rows[:60], labels, classes=range(3), by_class=by_class)
    p_values = np.array([list(ours.hypotheses(row).p_values.values()) for row in rows[60:]])
    theirs = crepes.ConformalClassifier()
    theirs.fit(1 - rows[np.arange(60), labels], bins=labels if by_class else None)
    for label in range(3):
        bins = np.full(40, label) if by_class else None
        expected = theirs.predict_p(1 - rows[60:], bins=bins, smoothing=False)
        np.testing.assert_allclose(p_values[:, label], expected[:, label])


@pytest.mark.parametrize("k", [1, 3])
def test_neighbours_equal_those_of_online_cp_given_its_draws(k):
    generator, draws = np.random.default_rng(2), np.random.default_rng(7)
    y = np.arange(60) % 3
    X = generator.normal(size=(60, 2)) + y[:, np.newaxis]
    ours = TransductiveConformal(NearestNeighbours(k), range(3))
    theirs = online_cp.ConformalNearestNeighboursClassifier(k, np.arange(3), rnd_state=7)
    for n, (x, label) in enumerate(zip(X, y, strict=True)):
        if n >= 6:
            _, expected = theirs.predict(x, return_p_values=True)
            assert ours.hypotheses(x).smoothed_p_values(draws.random()) == pytest.approx(expected)
        ours.learn(x, label)
        theirs.learn_one(x, label)


def test_ridge_has_the_residuals_of_online_cp_and_nearly_its_interval():
    generator = np.random.default_rng(3)
    X = generator.normal(size=(401, 3))
    y = X @ [1, -1, 0.5] + generator.normal(size=401)
    grid = np.linspace(-8, 8, 321)
    ours = TransductiveConformal(RidgeResiduals(2.0), grid)
    for x, label in zip(X[:-1], y, strict=False):
        ours.learn(x, label)
    theirs = online_cp.ConformalRidgeRegressor(a=2.0)
    theirs.learn_initial_training_set(X[:-1], y[:-1])
    interval, parts = theirs.predict(X[-1], epsilon=0.1, return_update=True)

    residuals = np.abs(parts["A"] + np.outer(grid, parts["B"]))
    hypotheses = ours.hypotheses(X[-1])
    expected = (residuals >= residuals[:, -1:]).mean(axis=1)
    np.testing.assert_allclose(list(hypotheses.p_values.values()), expected)
    region = hypotheses.prediction_set(0.9)
    assert (region[0], region[-1]) == pytest.approx((interval.lower, interval.upper), abs=0.2)
