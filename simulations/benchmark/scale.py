"""`ConformalForecaster` on many synthetic daily series, forecast four weeks ahead every day.

Each size runs this file as a script, so that the peak of memory is its own. That needs Linux.
"""

import math
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from series import peak_megabytes

from streamcp.online import ConformalForecaster

HORIZON = 28
# Series, days of history, and days of forecasting. After 28 of those, no more forecasts are open.
SIZES = [(300, 730, 3), (3000, 730, 3), (300, 7300, 3), (30_000, 730, 30)]


def sales(sizes: np.ndarray, first_day: int, n_days: int) -> pd.DataFrame:
    days = np.arange(first_day, first_day + n_days)
    rates = sizes[:, np.newaxis] * (1 + 0.3 * np.sin(2 * np.pi * days / 7))
    return pd.DataFrame(
        {
            "item": np.arange(len(sizes)).repeat(n_days),
            "day": np.tile(np.datetime64("2000-01-01", "s") + days.astype("m8[D]"), len(sizes)),
            "sales": np.random.default_rng(first_day).poisson(rates).ravel(),
        },
        copy=False,
    )


def run(n_series: int, n_past: int, n_days: int) -> tuple[float, float, int]:
    """The seconds for the history and for a day, and the most forecasts that were open."""
    sizes = np.random.default_rng(0).lognormal(1, 1, n_series)
    model = ConformalForecaster(HORIZON, (0, math.inf), time="day", series="item")
    start = time.process_time()
    model.learn_many(sales(sizes, 0, n_past), "sales")
    learned = time.process_time()
    for day in range(n_past, n_past + n_days):
        model.forecast_distribution().to_frame(quantiles=[0.1, 0.9])
        n_open = model.n_open
        model.learn_many(sales(sizes, day, 1), "sales")
    return learned - start, (time.process_time() - learned) / n_days, n_open


def table() -> Iterator[list[str]]:
    yield ["Series", "Days of history", "Learning it", "A day", "Open forecasts", "Peak memory"]
    for size in SIZES:
        output = subprocess.check_output([sys.executable, __file__, *map(str, size)])
        first, daily, n_open, peak = map(float, output.split())
        costs = f"{first:.1f} s", f"{daily:.1f} s", f"{n_open:,.0f}", f"{peak:,.0f} MB"
        yield [f"{size[0]:,}", f"{size[1]:,}", *costs]


if __name__ == "__main__":
    run(10, 100, 2)  # So that compiling and importing are not timed.
    print(*run(*map(int, sys.argv[1:])), peak_megabytes())
