"""The HTML page of a large synthetic panel: its size, and how soon a browser has drawn it.

It needs Chromium on the PATH.
"""

import math
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from plotly import graph_objects

from streamcp.online import ConformalForecaster

SIZES = 1000, 5000
HORIZON, N_DAYS, N_JUDGED_DAYS, N_ITEMS = 28, 112, 28, 50
N_OPENINGS = 3
BROWSERS = "chromium", "chromium-browser", "google-chrome"


def sales(n_series: int) -> pd.DataFrame:
    """Daily counts with a weekly season and promotions, up to the end of the last horizon."""
    random = np.random.default_rng(0)
    days = pd.date_range("2030-01-01", periods=N_DAYS + N_JUDGED_DAYS + HORIZON)
    stores = [f"store {k}" for k in range(n_series // N_ITEMS)]
    items = [f"item {k}" for k in range(N_ITEMS)]
    index = pd.MultiIndex.from_product([stores, items, days], names=["store", "item", "day"])
    rows = index.to_frame(index=False)
    rows["promotion"] = 1.0 * (random.random(len(rows)) < 0.1)
    sizes = random.lognormal(3, 1, n_series).repeat(len(days))
    season = 1 + 0.3 * np.sin(2 * np.pi * rows["day"].dt.day_of_week / 7)
    return rows.assign(sales=random.poisson(sizes * season * (1 + 0.4 * rows["promotion"])))


def write_page(n_series: int, path: Path) -> float:
    """Write the page of a model that has a track record. Returns the seconds that the page took."""
    rows = sales(n_series)
    days = (rows["day"] - rows["day"].min()).dt.days
    future = rows.drop(columns="sales")
    model = ConformalForecaster(HORIZON, (0, math.inf), time="day", series=["store", "item"])
    model.learn_many(rows[days < N_DAYS], "sales")
    model.forecast_distribution(future[days.between(N_DAYS, N_DAYS + HORIZON - 1)])
    model.learn_many(rows[days.between(N_DAYS, N_DAYS + N_JUDGED_DAYS - 1)], "sales")
    outlook = model.forecast_distribution(future[days >= N_DAYS + N_JUDGED_DAYS])
    start = time.process_time()
    outlook.to_html(path)
    return time.process_time() - start


def opened(browser: Any, path: Path, drawn: str) -> tuple[float, float, int]:
    """Open a file afresh, until it has this element.

    Returns the median seconds by the clock, those that the page's thread worked, and its series.
    """
    clock = []
    worked = []
    for _ in range(N_OPENINGS):
        page = browser.new_context(offline=True).new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(drawn)
        clock.append(time.perf_counter() - start)
        metrics = tools.send("Performance.getMetrics")["metrics"]
        worked.append(next(one["value"] for one in metrics if one["name"] == "ThreadTime"))
        n_series = page.evaluate("typeof allSeries === 'object' ? allSeries.length : 1")
        page.context.close()
    return statistics.median(clock), statistics.median(worked), n_series


def table(sizes: tuple[int, ...] = SIZES) -> Iterator[list[str]]:
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        raise SystemExit("page needs Chromium on the PATH")
    yield ["Page", "Series and totals in it", "Size", "Written in", "Opens in", "Its thread works"]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        path = Path(folder, "page.html")

        def line(name: str, written: str, drawn: str) -> list[str]:
            clock, worked, n_series = opened(browser, path, drawn)
            size = f"{path.stat().st_size / 1e6:.1f} MB"
            return [name, f"{n_series:,}", size, written, f"{clock:.1f} s", f"{worked:.1f} s"]

        graph_objects.Figure(graph_objects.Scatter(y=[1, 3, 2])).write_html(path)
        yield line("Plotly's own, with one line of three points", "", ".scatterlayer .trace")
        for n_series in sizes:
            written = f"{write_page(n_series, path):.0f} s"
            yield line(f"{n_series:,} series", written, "[data-drawn]")
