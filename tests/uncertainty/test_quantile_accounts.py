"""The guarantee on quantiles, against adversaries who see them before they choose the label."""

import math

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from streamcp.data.bounds import LabelRange
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster
from streamcp.uncertainty import quantile_accounts as accounts
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS
from streamcp.uncertainty.recalibration import COMMON_SCORES

DECILES, BUCKET = np.arange(1, 10) / 10, np.zeros(1, np.int64)
# Each is given the round's number, the deciles on (0, 1) and a generator.
ADVERSARIES = {
    "just above the median": lambda n, q, g: q[4] + 1e-6 if q[4] < 0.7 else 0.1 * g.random(),
    "between two deciles": lambda n, q, g: (q[6] + q[7]) / 2,
    "outside in turn": lambda n, q, g: q[0] - 0.01 if n % 3 else q[8] + 0.01,
    "on the median": lambda n, q, g: q[4] if n % 2 else 0.0,
    "on the bounds": lambda n, q, g: float(q[4] < 0.5),
}


def worst_level(quantiles, labels, levels=DECILES):
    y, q = np.array(labels)[:, np.newaxis], np.array(quantiles)
    return max(((y < q).mean(0) - levels).max(), (levels - (y <= q).mean(0)).max())


@pytest.mark.parametrize("delay", [0, 20])
@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_the_debts_stay_within_the_proven_bound_and_count_the_misses(adversary, delay):
    """The forecast never learns, so only the debts can defend it."""
    book, generator, bounds = (
        accounts.QuantileAccounts(),
        np.random.default_rng(0),
        LabelRange(0, 1),
    )
    forecast, issued, labels = (0.5 + 0.05 * COMMON_SCORES)[np.newaxis], [], []
    rate = min(accounts.RATE * math.sqrt(3 / max(delay, 3)), accounts.MAX_MOVE / max(delay, 1))
    for n in range(5000 + delay):
        issued.append(book.defended(forecast, BUCKET, bounds)[0])
        assert (np.diff(issued[-1]) >= 0).all()
        deciles = issued[-1][LEVELS.searchsorted(DECILES - 1e-9)]
        labels.append(bounds.clip(ADVERSARIES[adversary](n, deciles, generator)))
        if n >= delay:
            label = np.full((1, 3), labels[n - delay])
            book.settle(issued[n - delay][np.newaxis], BUCKET, label, delay)
            assert np.abs(book.debts).max() <= 7 / rate + N_LEVELS * (2 * delay + 1)
    off = worst_level(issued[:5000], labels[:5000], LEVELS)
    assert off <= np.abs(book.debts).max() / 5000 + 1e-12
    assert off < 0.12


def test_the_places_are_the_isotonic_projection():
    debts, places = np.random.default_rng(0).normal(0, 50, N_LEVELS), np.empty(N_LEVELS)
    accounts._project(debts, 0.01, places)
    assert places == pytest.approx(isotonic_regression(COMMON_SCORES + 0.01 * debts).x)


def test_labels_that_tie_leave_an_honest_forecast_where_it_is():
    book, generator = accounts.QuantileAccounts(), np.random.default_rng(0)
    honest, bounds = np.maximum(COMMON_SCORES - 0.4, 0)[np.newaxis], LabelRange(0, math.inf)
    for label in np.maximum(generator.normal(size=5000) - 0.4, 0):
        book.settle(
            issued := book.defended(honest, BUCKET, bounds), BUCKET, np.full((1, 3), label), 0
        )
    assert issued[0, 3:-3] == pytest.approx(honest[0, 3:-3], abs=0.2)


@pytest.mark.parametrize(
    "options",
    [{}, *(pytest.param(o, marks=pytest.mark.slow) for o in ({"forest": True}, {"series": "s"}))],
    ids=str,
)
def test_the_regressors_deciles_hold_against_an_adversary(options):
    model, generator = AdaptiveConformalRegressor((0, 1), **options), np.random.default_rng(0)
    issued, labels = [], []
    for n in range(5000):
        issued.append(model.predict_distribution({"s": 1}, id=n).quantile(DECILES))
        labels.append(min(ADVERSARIES["just above the median"](n, issued[-1], generator), 1.0))
        model.learn_one({}, labels[-1], id=n)
    assert worst_level(issued, labels) < 0.03


@pytest.mark.slow
def test_so_do_the_forecasters_deciles_and_its_intervals():
    model, generator = ConformalForecaster(1, (0, 1), seasons=[]), np.random.default_rng(0)
    issued, labels = [], [0.5]
    for n in range(3000):
        model.learn_one(labels[-1])
        issued.append(model.forecast_distribution().quantile(DECILES)[0])
        labels.append(min(ADVERSARIES["just above the median"](n, issued[-1], generator), 1.0))
    assert worst_level(issued, labels[1:]) < 0.04
    assert model.coverage >= 0.9 - 38 / 3000
