import math

import numpy as np
import pytest

from streamcp._numerics.least_squares import new_inverse
from streamcp.uncertainty import scale


def test_the_scale_follows_the_noise_and_its_skew():
    generator, errors = np.random.default_rng(0), np.zeros(1, scale.ERRORS)[0]
    errors["low"], errors["high"] = -1, 1
    weights, inverse = np.zeros((3, scale.N_FIXED + 1)), new_inverse(scale.N_FIXED + 1, scale.RIDGE)
    scale.add_error(errors, 0.01, 1.0)

    def features(z):
        inputs, out = np.append(np.zeros(scale.N_SCALE_INPUTS), z), np.zeros(len(inverse))
        inputs[scale.LABEL_SCALE] = 1
        scale.write_scale_features(errors, inputs, 0.0, out)
        return out, scale.usual_error(errors)

    for z in generator.normal(size=6000):
        residual = 0.01 * math.exp(z / 2) * (generator.exponential() - 1)
        scale.fit_scales(weights, inverse, *features(z), residual, 1.0, 1.0, np.empty(len(inverse)))
        scale.add_error(errors, abs(residual), 1.0)
    quiet, noisy = (np.array(scale.scales(weights, *features(z))) for z in (-1.0, 1.0))
    assert noisy / quiet == pytest.approx([math.e, math.e], rel=0.2)
    assert noisy[1] / noisy[0] == pytest.approx(2 / 0.95, rel=0.2)  # The 95% and 5% quantiles.
