"""The features that the linear expert draws from a row and from the rows before it."""

import numpy as np
import pytest

from streamcp.forecasting.experts.linear.slots import SLOT
from streamcp.forecasting.features import fourier, neighbours, relevance


def test_relevance_sees_a_shape_that_has_no_correlation():
    profiles = np.zeros(3, relevance.PROFILE)
    for z in np.random.default_rng(0).normal(size=(2000, 3)):
        for profile, value in zip(profiles, z, strict=True):
            relevance.add_to_profile(profile, value, z[0] + abs(z[1]))
    found = [relevance.correlation(profile) for profile in profiles]
    assert found == pytest.approx([0.856, 0.516, 0], abs=0.06)


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_the_nearest_rows_decide(unit):
    ring, slots = np.zeros(1, neighbours.NEIGHBOURS)[0], np.zeros(1, SLOT)
    for n, (z, label, error) in enumerate([(-2.0, 1e-9, 0.0), (1.0, 0.1, 0.2), (1.0, 0.3, 0.4)]):
        neighbours.remember_label(ring, n, label * unit, error * unit)
        neighbours.remember_value(slots[0], n, z)
    distances = np.empty(3, np.float32)
    neighbours.measure(slots, np.ones(1), np.ones(1), distances)
    found = neighbours.consult(ring, distances, 0.0)
    assert np.divide(found[:3], unit) == pytest.approx((0.2, 0.1, 0.3), abs=1e-5)


def test_the_deviation_is_precise_when_one_row_has_nearly_all_the_weight():
    generator, ring = np.random.default_rng(0), np.zeros(1, neighbours.NEIGHBOURS)[0]
    ring["unit"], ring["labels"][:100] = 1.0, 3 + generator.normal(size=100)
    distances = np.append(0.03, 4 + generator.random(99)).astype(np.float32)
    variance = np.cov(ring["labels"][:100], aweights=distances.astype(float) ** -4, ddof=0)
    assert neighbours.consult(ring, distances, 0.0)[1] == pytest.approx(variance**0.5, rel=1e-3)


def test_the_quick_cosine_is_close():
    turns = np.linspace(-3, 3, 1001)
    found = [fourier.cosine_of_turns(t) for t in turns]
    assert found == pytest.approx(np.cos(2 * np.pi * turns), abs=2e-4)
