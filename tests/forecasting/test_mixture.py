import numpy as np
import pytest
from scipy.stats import norm

from streamcp.forecasting.mixture import Mixture
from streamcp.uncertainty.distributions import LEVELS

NORMAL = norm.ppf(LEVELS)


def mixed(experts, unit=1.0):
    mixture, experts = Mixture(len(experts)), unit * np.array(experts)
    for label in unit * np.random.default_rng(0).normal(size=4000):
        mixture.update(experts, (label,) * 3, 1.0, 0.0)
    return mixture, mixture.quantiles(experts) / unit


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_best_expert_wins_in_any_unit_and_one_asleep_has_no_say(unit):
    mixture, quantiles = mixed([NORMAL + 2, NORMAL, 50 * NORMAL, NORMAL * np.nan], unit)
    assert mixture.weights == pytest.approx([0, 1, 0, 0], abs=0.1)
    assert quantiles[3:-3] == pytest.approx(NORMAL[3:-3], abs=0.25)


def test_it_finds_a_blend_that_beats_both():
    assert mixed([NORMAL - 1, NORMAL + 3])[0].weights == pytest.approx([0.75, 0.25], abs=0.05)


def test_the_levels_mend_an_expert_that_is_too_wide():
    assert mixed([1.5 * NORMAL + 0.3])[1][4:-4] == pytest.approx(NORMAL[4:-4], abs=0.25)
