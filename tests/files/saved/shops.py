"""A forecaster of synthetic shops' sales, with text features, absent zeros and open forecasts."""

import math

import numpy as np
import pandas as pd

from streamcp.online import ConformalForecaster

FIRST_DAY = pd.Timestamp("2030-01-01")
N_KEPT_DAYS = 70
N_DAYS = 112
HORIZON = 4
SETTINGS = {
    "horizon": HORIZON,
    "bounds": (0, math.inf),
    "time": "day",
    "series": "shop",
    "absent": "zero",
    "confidence_level": 0.8,
    "seed": 3,
}


def days(start, stop):
    """A row for each shop and day. No random generator, so the same rows can always be made."""
    i = np.arange(3 * start, 3 * stop)
    day = i // 3
    shop = i % 3
    has_poster = np.sin(2.3 * day + shop) > 0.4
    sold = np.array([30, 12, 1])[shop] * (1 + 0.5 * has_poster + 0.3 * (day % 7 == 4))
    return pd.DataFrame(
        {
            "day": FIRST_DAY + pd.to_timedelta(day, "D"),
            "shop": np.array(["harbour", "market", "kiosk"])[shop],
            "size": np.where(shop == 0, "large", "small"),
            "offer": np.where(has_poster, "poster", "none"),
            "sold": np.maximum(sold + 2 * np.sin(11.3 * i * i), 0).round(),
        }
    )


def sales(start, stop):
    """A day on which a shop sold nothing has no row."""
    return days(start, stop).query("sold > 0")


def future(start):
    return days(start, start + HORIZON).drop(columns="sold")


def shop_model():
    """The model, which has judged forecasts and waits on two origins', and the latest of those."""
    model = ConformalForecaster(**SETTINGS)
    model.learn_many(sales(0, 50), "sold")
    for day in range(50, N_KEPT_DAYS):
        model.forecast_distribution(future(day))
        model.learn_many(sales(day, day + 1), "sold")
    return model, model.forecast_distribution(future(N_KEPT_DAYS)).to_frame()


def counts(model):
    return {
        "step": model.found_step,
        "n_open": model.n_open,
        "n_skipped": model.n_skipped,
        "coverage": model.coverage,
        **{f"coverage at {h}": share for h, share in model.coverage_by_horizon.items()},
        **{f"coverage of {shop}": share for shop, share in model.coverage_by_series.items()},
    }


def judge(model, uppers, excess):
    """The counts after labels that lie so far above the upper ends that were last issued."""
    model.learn_many(future(N_KEPT_DAYS).assign(sold=np.array(uppers) + excess), "sold")
    return counts(model)


def later_error(model, n_unscored=0):
    """The mean absolute error on the days that follow, but for the first so many."""
    errors = []
    for day in range(N_KEPT_DAYS, N_DAYS, HORIZON):
        forecasts = model.forecast_distribution(future(day)).to_frame()
        both = forecasts.merge(days(day, day + HORIZON), on=["shop", "day"])
        if day >= N_KEPT_DAYS + n_unscored:
            errors += (both["forecast"] - both["sold"]).abs().tolist()
        model.learn_many(sales(day, day + HORIZON), "sold")
    return np.mean(errors)
