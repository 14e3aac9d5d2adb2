"""A path that is calm or wild as a whole keeps each quantile, and the shape of its sum."""

import numpy as np
import pytest
from scipy import stats

from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.volatility import volatilities_of, with_volatility


def test_only_tails_that_are_heavier_than_normal_ones_need_any():
    laws = stats.norm(), stats.uniform(), stats.poisson(0.4), stats.t(3)
    found = volatilities_of(np.array([law.ppf(LEVELS) for law in laws]), np.arange(4))
    assert found[:3].tolist() == [0, 0, 0]
    assert found[3] > 0.5


def test_draws_stay_uniform_and_a_sum_is_as_wide_as_its_terms_suggest():
    random = np.random.default_rng(0)
    law = stats.t(3)
    volatilities = volatilities_of(law.ppf(LEVELS)[None], np.zeros(1, int)).repeat(9)
    moods = random.random((1, 20_000)).repeat(9, axis=0)
    levels = with_volatility(random.random((9, 20_000)), moods, volatilities)
    assert np.quantile(levels, LEVELS) == pytest.approx(LEVELS, abs=0.005)
    assert np.quantile(law.ppf(levels).sum(axis=0), 0.9) == pytest.approx(
        3 * law.ppf(0.9), rel=0.05
    )
