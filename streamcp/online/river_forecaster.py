"""The forecaster as one of river's."""

from typing import Any

from river import time_series

from streamcp.online.estimator import Estimator
from streamcp.online.forecaster import HorizonForecaster


class ConformalForecaster(HorizonForecaster, Estimator, time_series.base.Forecaster):
    """Forecasts the next steps of many series, and keeps learning.

    Of the forecasts that it issues and that get their labels, the intervals hold their share in the
    long run at each horizon, and the quantiles come true at their levels. That holds on any series,
    but says nothing of one forecast, such as the first: docs/guarantees.md has the bounds.

    >>> model = ConformalForecaster(3)
    >>> for sales in [10, 30, 20, 50] * 8:
    ...     model.learn_one(sales)
    >>> model.found_seasons, model.forecast(3)
    ([4], [10.0, 30.0, 20.0])

    Args:
        horizon: how many steps to forecast, up to 1,000.
        bounds: the least and the greatest possible label. Either may be infinite.
        time: the column of dates, periods or whole numbers. With None, each series' rows are its
            consecutive steps.
        series: the column, or a list of the columns, that say whose row it is.
        step: such as "1h", "1d", "1b" for business days, "1w" or "1mo". By default it is found.
        seasons: up to three lengths in steps, or [] for none. By default they are found.
        absent: what a step without a row means. With "zero", rows of one step are also added up.
        holidays: a country such as "US" or "DE-BY", a mapping from dates to names, or a list of
            those. It learns what each holiday, and each day around it, does.
        past_features: the columns of numbers that are known only with the label.
        experts: further objects that follow `streamcp.forecasting.PanelExpert`, such as a
            `Pretrained` model. They are copied.
        confidence_level: the share of labels that the intervals should hold.
        seed: for the examples that the network is tuned on.

    Attributes:
        job: what does the work, for the commands. It is not for programs to use.
    """

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"horizon": 3}
