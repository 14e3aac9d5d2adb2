"""A frame with dates, for a model that has no `time`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamcp.online import (
    AdaptiveConformalRegressor,
    ConformalForecaster,
    backtest,
    cross_validate,
)

RISING = pd.DataFrame({"date": pd.date_range("2030-01-01", periods=60), "y": np.arange(60.0)})
FORMS = {
    "column": lambda frame: frame,
    "text": lambda frame: frame.astype({"date": str}),
    "periods": lambda frame: frame.assign(date=frame["date"].dt.to_period("D")),
    "index": lambda frame: frame.set_index("date"),
    "polars": pl.from_pandas,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_newest_first_is_refused(form):
    frame = FORMS[form](RISING[::-1])
    with pytest.raises(ValueError, match="run backwards at row 1: name them with time="):
        ConformalForecaster(1).learn_many(frame, "y")
    with pytest.raises(ValueError, match="run backwards"):
        cross_validate(ConformalForecaster(1), frame, "y")
    with pytest.raises(ValueError, match="newest first: name them with time="):
        backtest(AdaptiveConformalRegressor((0, 99)), frame, "y")


def test_dates_that_rise_within_each_series_are_taken():
    frame = pd.concat([RISING.assign(shop=shop) for shop in "ab"]).set_index("date")
    model = ConformalForecaster(1, series="shop")
    model.learn_many(frame, "y")
    assert model.forecast_distribution().forecast == pytest.approx([60, 60], abs=1)
