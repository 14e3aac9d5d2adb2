"""The network's gradient, its quantiles, and its training."""

from dataclasses import replace

import numpy as np
import pytest

from streamcp.forecasting.experts.network.examples import N_INPUTS, dithered, examples_of
from streamcp.forecasting.experts.network.filters.walk import Series
from streamcp.forecasting.experts.network.layers import (
    N_UNITS,
    Layers,
    Pass,
    losses,
    mean_quantiles,
    random_weights,
    widened,
)
from streamcp.forecasting.experts.network.prior import exact_prior_weights, prior_weights
from streamcp.forecasting.experts.network.training import descended


def quantiles_of(weights, examples):
    return Pass(weights, examples).quantiles


@pytest.fixture(scope="module")
def batch():
    """Half of the labels are 0, so that some quantiles are censored."""
    random = np.random.default_rng(0)
    values = np.maximum(np.sin(np.arange(300)) + random.normal(size=300), 0)
    series = Series(values, np.zeros(300), np.array([7.0, 0, 0]), 0.0, 0.0)
    origins = np.arange(2, 290, 3)
    targets = origins + random.integers(1, 9, len(origins))
    further = random.normal(size=(len(origins), 3))
    examples = examples_of(
        [series], np.array([len(origins)]), origins, targets, 0.0 * origins, [further]
    )
    return examples, examples.measure(values[targets])


@pytest.mark.parametrize("part", Layers._fields)
def test_the_gradient_is_that_of_finite_differences(batch, part):
    random = np.random.default_rng(1)
    examples, labels = batch
    doubles = {
        name: getattr(examples, name).astype(float) for name in ("inputs", "merits", "candidates")
    }
    examples = replace(examples, **doubles)
    weights = widened(random_weights(random), N_INPUTS + 3).astype(float)
    weights += random.normal(0, 0.02, len(weights))
    kept = 1.25 * (random.random(N_UNITS) < 0.8)
    emphases = random.random(len(labels))

    def loss(at):
        found = losses(Pass(at, examples, kept).quantiles, labels, examples.floors)
        return (emphases * found).mean()

    gradient = Pass(weights, examples, kept).gradient(labels, emphases)
    for _ in range(5):
        direction = np.zeros_like(weights)
        view = getattr(Layers.of(direction), part)
        view[:] = random.normal(size=view.shape)
        difference = (loss(weights + 1e-8 * direction) - loss(weights - 1e-8 * direction)) / 2e-8
        assert gradient @ direction == pytest.approx(difference, rel=1e-3)


def test_quantiles_rise_whatever_the_weights(batch):
    random = np.random.default_rng(2)
    weights = random.normal(0, 0.1, prior_weights().shape[1]).astype(np.float32)
    quantiles = quantiles_of(weights, batch[0])
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= -1e-6 * np.abs(quantiles).max(axis=1, keepdims=True)).all()


def test_a_row_has_the_same_quantiles_in_any_batch(batch):
    together = quantiles_of(exact_prior_weights()[0], batch[0])
    assert quantiles_of(exact_prior_weights()[0], batch[0][70:73]) == pytest.approx(
        together[70:73], abs=1e-11
    )


def test_members_pass_together_as_they_do_apart(batch):
    apart = [quantiles_of(weights, batch[0]) for weights in exact_prior_weights()]
    together = mean_quantiles(exact_prior_weights(), batch[0])
    assert together == pytest.approx(np.mean(apart, axis=0), abs=1e-11)


def test_further_inputs_start_with_no_effect(batch):
    wide = widened(prior_weights()[0], N_INPUTS + 3)
    assert quantiles_of(wide, batch[0]) == pytest.approx(
        quantiles_of(prior_weights()[0], batch[0]), abs=1e-5
    )


def test_descent_lowers_the_loss(batch):
    examples, labels = batch
    random = np.random.default_rng(3)
    start = random_weights(random)
    end = descended(start, lambda at: Pass(at, examples).gradient(labels), 100, 2e-3, random)
    before, after = (
        losses(quantiles_of(w, examples), labels, examples.floors).mean() for w in (start, end)
    )
    assert after < 0.7 * before


def test_dithered_labels_round_back_and_others_stay():
    random = np.random.default_rng(4)
    labels = random.poisson(1, 1000).astype(float)
    assert (np.rint(dithered(labels, 1.0, random)) == labels).all()
    assert len(np.unique(dithered(labels, 1.0, random))) == 1000
    assert (dithered(labels, 0.0, random) == labels).all()
