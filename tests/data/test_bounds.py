import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcp.data import Bounds

ranges = st.builds(
    lambda low, width: Bounds(low, low + width), st.floats(-1e6, 1e6), st.floats(1e-3, 1e6)
)
law = settings(derandomize=True, database=None, deadline=None)


@law
@given(ranges)
def test_ends_map_to_ends_to_the_last_bit(bounds):
    assert [*map(bounds.to_unit, bounds)] == [-1, 1]
    assert [*map(bounds.from_unit, (-7.0, -1.0, 1.0, 7.0))] == [bounds.low] * 2 + [bounds.high] * 2


@law
@given(ranges, st.floats(-1, 1))
def test_a_label_comes_back_and_never_leaves_its_range(bounds, unit):
    label = bounds.from_unit(unit)
    assert bounds.low <= label <= bounds.high
    assert -1 <= bounds.to_unit(label) <= 1
    assert bounds.to_unit(label) == pytest.approx(unit, abs=1e-6)


@pytest.mark.parametrize("ends", [(1, 1), (2, 1), (0, math.inf), (math.nan, 1), (-1e308, 1e308)])
def test_bounds_must_span_a_finite_range(ends):
    with pytest.raises(ValueError, match="finite, the lower one first"):
        Bounds(*ends)


@pytest.mark.parametrize("label", [1, True, np.int8(1), Decimal(1)])
def test_any_kind_of_number_is_a_label(label):
    assert repr(Bounds(0, 20).check(label)) == "1.0"


@pytest.mark.parametrize("label", [math.nan, math.inf, None, "7", [7], 10**400])
def test_what_is_no_finite_number_is_never_clipped(label):
    with pytest.raises(ValueError, match="must be a finite number"):
        Bounds(0, 20).check(label, clip=True)


def test_a_label_outside_is_refused_or_clipped():
    with pytest.raises(ValueError, match=r"20\.5 is outside the bounds 0 to 20"):
        Bounds(0, 20).check(20.5)
    assert [Bounds(0, 20).check(label, clip=True) for label in (-1, 20.5)] == [0, 20]
