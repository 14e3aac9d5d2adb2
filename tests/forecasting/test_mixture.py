import numpy as np
import pytest
from scipy.stats import norm

from streamcp.forecasting.mixture import Mixture, horizon_buckets
from streamcp.uncertainty.distributions import LEVELS

NORMAL = norm.ppf(LEVELS)


def teach(mixture, experts, bucket=0, unit=1.0):
    labels = unit * np.random.default_rng(0).normal(size=4000)
    experts, buckets = unit * np.array([experts] * 4000), np.full(4000, bucket)
    mixture.update(experts, buckets, labels, np.ones(4000), 0.0)
    return mixture.quantiles(experts, buckets)[0] / unit


def mixed(experts, unit=1.0):
    mixture = Mixture(len(experts))
    return mixture, teach(mixture, experts, unit=unit)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_best_expert_wins_in_any_unit_and_one_asleep_has_no_say(unit):
    mixture, quantiles = mixed([NORMAL + 2, NORMAL, 50 * NORMAL, NORMAL * np.nan], unit)
    assert mixture.weights == pytest.approx([0, 1, 0, 0], abs=0.1)
    assert quantiles[3:-3] == pytest.approx(NORMAL[3:-3], abs=0.25)


def test_it_finds_a_blend_that_beats_both():
    assert mixed([NORMAL - 1, NORMAL + 3])[0].weights == pytest.approx([0.75, 0.25], abs=0.05)


def test_a_bucket_that_has_had_no_label_borrows_the_weights_of_a_shorter_one():
    mixture = Mixture(2, 3)
    teach(mixture, [NORMAL, NORMAL + 2], bucket=1)
    assert mixture.weights_by_bucket[:, 0] == pytest.approx([0.5, 1, 1], abs=0.05)


def test_each_bucket_of_horizons_has_its_own_best_expert():
    mixture, experts = Mixture(2, 2), [NORMAL, NORMAL + 2]
    teach(mixture, experts, bucket=0)
    teach(mixture, experts[::-1], bucket=1)
    medians = mixture.quantiles(np.array([experts] * 2), np.arange(2))[:, len(LEVELS) // 2]
    assert medians == pytest.approx([0, 2], abs=0.2)


def test_the_first_horizons_have_a_bucket_each_and_later_ones_share():
    horizons = np.array([1, 2, 3, 4, 6, 7, 1000, np.nan])
    assert horizon_buckets(horizons).tolist() == [0, 1, 2, 3, 3, 4, 9, 9]
