import math

import numpy as np
import pytest

from streamcp.uncertainty.tails import radius


@pytest.mark.parametrize(
    ("m", "debt", "expected"),
    [
        (18, 0, math.inf),
        (19, 0, 19),
        (39, 0, 38),
        (199, 0, 190),
        (199, 5, 195),
        (199, -4, 186),
        (199, 10, 199),
        (199, 14, math.inf),
    ],
)
def test_debt_moves_the_rank(m, debt, expected):
    assert radius(np.arange(1.0, m + 1), 0.001, 0.05, debt, 2) == pytest.approx(expected / 1000)


@pytest.mark.parametrize(("span", "farthest"), [(2, 2), (math.inf, 9.9)])
def test_past_the_last_score_the_end_moves_out_by_stages(span, farthest):
    radii = [radius(np.arange(1.0, 100), 1e-4, 0.05, debt, span) for debt in (10, 11, 13, 13.999)]
    assert radii == sorted(set(radii))
    assert radii[1] < 2 * radii[0]
    assert radii[3] == pytest.approx(farthest, rel=0.01)
