"""From dict rows to cells, to vectors, to scaled vectors."""

import datetime as dt
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from streamcp.data.cells import Category, read_cells
from streamcp.data.encoder import MAX_CANDIDATES, MAX_CATEGORIES, MAX_COLUMNS, Encoder


def encoder_of(rows):
    encoder = Encoder()
    for row in rows:
        encoder.learn(read_cells(row))
    return encoder


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (3, 3),
        (True, 1),
        (np.bool_(False), 0),
        (np.float32(0.5), 0.5),
        (Decimal("2.5"), 2.5),
        (dt.date(1970, 1, 2), 86400),
        (dt.datetime(1970, 1, 1, 0, 1), 60),
        (dt.datetime(1970, 1, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=1))), 0),
        (pd.Timestamp("1970-01-01 00:01"), 60),
        (np.datetime64("1970-01-02"), 86400),
        (dt.timedelta(minutes=2), 120),
    ],
)
def test_numbers_and_times_become_floats(value, number):
    assert read_cells({"a": value}) == {"a": number}


@pytest.mark.parametrize("value", [None, math.nan, np.float32("nan"), pd.NA, pd.NaT])
def test_a_missing_value_has_no_cell(value):
    assert read_cells({"a": value, "b": "form 1"}) == {Category("b", "form 1"): 1}


@pytest.mark.parametrize("value", [math.inf, -math.inf, 10**400, [1], {"b": 1}, np.ones(2)])
def test_a_bad_value_names_its_feature(value):
    with pytest.raises(ValueError, match="the feature 'age' must be"):
        read_cells({"height": 1.0, "age": value})


def test_a_column_comes_with_the_second_sight_of_its_key():
    encoder = encoder_of([{"age": 15, "sex": "F"}, {"age": 16, "sex": "M"}, {"sex": "F"}])
    assert encoder.names == ["age", "sex=F"]
    assert_array_equal(encoder.encode(read_cells({"sex": "F", "age": 3, "new": 1})), [3, 1])
    assert_array_equal(encoder.encode(read_cells({"sex": "X"})), [math.nan, 0])
    assert encoder.width == 2


def test_the_order_of_keys_does_not_matter():
    row = {"b": 1, 2: 2, "A": "x", ("c", 1): 3}
    assert encoder_of([row, row]).names == encoder_of([dict(reversed(row.items()))] * 2).names


def test_a_column_of_ids_gets_no_columns_and_bounded_memory():
    def size_after(n):
        encoder = encoder_of({"id": f"{i:06}", "a": 1.0} for i in range(n))
        assert encoder.names == ["a"]
        return len(pickle.dumps(encoder))

    assert size_after(5 * MAX_CANDIDATES) < 1.1 * size_after(MAX_CANDIDATES - 2)


def test_categories_and_columns_stop_at_their_caps():
    assert encoder_of({"town": str(i // 2)} for i in range(400)).width == MAX_CATEGORIES
    assert encoder_of([dict.fromkeys(range(MAX_COLUMNS + 5), 1.0)] * 2).width == MAX_COLUMNS
