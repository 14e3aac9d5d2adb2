import math

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcp.files.sources.formats.arrow import ArrowVocabulary
from streamcp.files.sources.numerals import Numeral, parse_numeral


@pytest.mark.parametrize(
    ("text", "numeral"),
    [
        ("007", Numeral(7)),
        ("-.5", Numeral(-0.5, ".")),
        ("3.38e-005", Numeral(3.38e-5, ".")),
        ("0,123", Numeral(0.123, ",")),
        ("1,234", Numeral(1.234, ",", 1234)),
        ("1234,567", Numeral(1234.567, ",")),
        ("1,234,567", Numeral(1234567, ".")),
        ("1.234,5", Numeral(1234.5, ",")),
        ("1 234", Numeral(1234)),
        ("45 %", Numeral(45)),
        ("12,5 €", Numeral(12.5, ",")),
        ("-$5", Numeral(-5)),
    ],
)
def test_a_number(text, numeral):
    assert parse_numeral(text) == numeral


@pytest.mark.parametrize(
    "text", ["", "-", "%", "e5", "inf", "1.2.3", "1,23,4", "1 2", "12 kg", "1$2"]
)
def test_no_number(text):
    assert parse_numeral(text) is None


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.text("0015.,-e_ x", max_size=6), st.sampled_from(["", ".", ","]))
def test_a_cast_agrees_with_the_rule(text, mark):
    (value,) = ArrowVocabulary(pa.array([text])).plain_numbers(mark)
    if not math.isnan(value):
        assert parse_numeral(text)[:2] in [(value, ""), (value, mark)]
