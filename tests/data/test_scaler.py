import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamcp.data.scaler import SCALER, standardise, standardise_by_first, track


def tracked(values):
    column = np.zeros(1, SCALER)[0]
    for value in values:
        track(column, float(value))
    return column


def moments(values):
    column = tracked(values)
    return column["mean"], math.sqrt(column["squares"] / column["count"])


def test_a_table_is_standardised_from_the_values_present_in_its_first_rows():
    X = np.random.default_rng(0).normal([5, 1e9], [2, 1], (60, 2))
    X[::7, 0] = math.nan
    expected = (X[55] - np.nanmean(X[:50], axis=0)) / np.nanstd(X[:50], axis=0)
    assert_allclose(standardise_by_first(X, 50)[55], expected, atol=1e-5)


def test_it_is_finite_on_gaps_constants_and_outliers():
    assert standardise(tracked([0, 1, 2]), math.nan) == standardise(tracked([7, 7]), 9) == 0
    assert standardise(tracked([0, 1, 2]), -1e9) == -4
    assert standardise(tracked([1e308, -1e308]), 1e308) == 4


hours = np.arange(20_000)
NOISE = np.random.default_rng(0).normal(size=len(hours))


@pytest.mark.parametrize(
    "values",
    [
        NOISE,
        hours,
        hours // 720,
        NOISE > 2,
        np.sin(hours / 1394) + np.sin(hours / 3.8) / 2,
        np.sin(hours // 500) + NOISE / 10,
    ],
    ids=["noise", "trend", "month", "rare", "seasons", "many series"],
)
def test_an_ordinary_column_keeps_its_plain_moments(values):
    assert moments(values) == pytest.approx((values.mean(), values.std()), abs=0.06 * values.std())


@pytest.mark.parametrize("rows", [[0], [3], [300], range(300, 350), range(0, 2000, 400)], ids=str)
def test_wild_cells_leave_no_lasting_mark(rows):
    values = NOISE[:2000].copy()
    values[list(rows)] = -9999
    assert moments(values) == pytest.approx((0, 1), abs=0.15)


@pytest.mark.parametrize(("factor", "offset"), [(1000, 0), (0.001, 0), (1, 273), (1000, 1e6)])
def test_it_follows_a_change_of_unit(factor, offset):
    values = np.append(NOISE[:300], NOISE[300:2000] * factor + offset)
    assert moments(values) == pytest.approx((offset, factor), abs=0.15 * factor)
