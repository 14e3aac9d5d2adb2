"""Time and memory over many synthetic series, forecast a day at a time.

Each size runs this file as a script, so that the peak of memory is its own. That needs Linux.
"""

import math
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from streamcp.online import AdaptiveConformalRegressor

SIZES = [(10, 100), (10, 10), (1000, 10)]  # Series, and days.


def days(n_series: int, n_days: int) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """Shops of very different sizes, whose hourly sales follow the clock and the price."""
    generator = np.random.default_rng(0)
    sizes = generator.lognormal(3, 1, n_series)
    hours, shops = np.divmod(np.arange(24 * n_series), n_series)
    for day in pd.date_range("2024-01-01", periods=n_days):
        price, noise = generator.normal(size=(2, len(hours)))
        sales = sizes[shops] * np.exp(np.sin(hours * np.pi / 12) - 0.3 * price + 0.2 * noise)
        at = day + pd.to_timedelta(hours, unit="h")
        yield pd.DataFrame({"at": at, "shop": shops.astype(str), "price": price}), pd.Series(sales)


def seconds_per_row(n_series: int, n_days: int) -> float:
    n_rows, seconds = 24 * n_series, 0.0
    model = AdaptiveConformalRegressor(
        (0, math.inf), time="at", series="shop", max_open_rounds=n_rows
    )
    for day, (frame, labels) in enumerate(days(n_series, n_days)):
        ids, start = range(day * n_rows, (day + 1) * n_rows), time.process_time()
        model.predict_distribution_many(frame, ids=ids).quantile([0.1, 0.5, 0.9])
        model.learn_many(frame, labels, ids=ids)
        seconds += time.process_time() - start
    return seconds / (n_rows * n_days)


def peak_megabytes() -> float:
    """Not `ru_maxrss`, which a child inherits from its parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-6


def table() -> Iterator[list[str]]:
    yield ["Series", "Days", "µs a row", "Peak memory of the process"]
    for n_series, n_days in SIZES:
        command = [sys.executable, __file__, str(n_series), str(n_days)]
        seconds, peak = map(float, subprocess.check_output(command).split())
        yield [f"{n_series:,}", f"{n_days}", f"{seconds * 1e6:,.0f}", f"{peak:,.0f} MB"]


if __name__ == "__main__":
    seconds_per_row(10, 10)  # So that compiling and importing are not timed.
    print(seconds_per_row(*map(int, sys.argv[1:])), peak_megabytes())
