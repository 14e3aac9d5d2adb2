"""The number that `predict_one` gives, which remembers its interval."""

from river.conf import Interval


class PointForecast(float):
    """A float that also has the ends of the interval that was issued with it.

    river's evaluation and model selection only ever ask for a point. This lets them measure
    intervals all the same. Any arithmetic on it gives a plain float.
    """

    __slots__ = ("lower", "upper")
    lower: float
    upper: float

    @property
    def interval(self) -> Interval:
        return Interval(self.lower, self.upper)


def point_forecast(forecast: float, lower: float, upper: float) -> PointForecast:
    point = PointForecast(forecast)
    point.lower = lower
    point.upper = upper
    return point
