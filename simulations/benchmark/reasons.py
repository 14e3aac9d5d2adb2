"""How near the parts of a forecast come to the true ones, on synthetic series, and their cost."""

import math
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from streamcp.online import ConformalForecaster

PARTS = "level", "trend", "season", "holidays", "promotion", "price"
SEEDS = range(3)
# The step, how many labels, the horizon, the length of the season, and whether parts multiply.
KINDS = {
    "Days": ("D", 730, 28, 7, False),
    "Days, with factors": ("D", 730, 28, 7, True),
    "Days, with a yearly season": ("D", 1460, 90, 365.25, False),
    "Weeks": ("W-MON", 260, 26, 365.25 / 7, False),
}


def synthetic(kind: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, dict]:
    """A series with its features, the true parts of its last steps, and the dates of a fair.

    The level is that of the origin, and the price's part is beside its mean. Factors share what
    they add together in proportion to their logarithms.
    """
    step, n_labels, horizon, cycle, multiplies = KINDS[kind]
    random = np.random.default_rng(seed)
    steps = np.arange(n_labels + horizon)
    times = pd.date_range("2026-01-05", periods=len(steps), freq=step)
    is_fair = (steps - n_labels) % 45 == 10
    rows = pd.DataFrame({"at": times, "promotion": 1.0 * (random.random(len(steps)) < 0.15)})
    rows["price"] = random.normal(10, 1, len(steps))
    rows["noise"] = random.normal(size=len(steps))
    line = 100 + 200 * steps / n_labels
    season = 30 * np.sin(2 * np.pi * steps / cycle + seed)
    effects = pd.DataFrame({"holidays": 60.0 * is_fair, "promotion": 40 * rows["promotion"]})
    effects["price"] = -10 * (rows["price"] - rows["price"][:n_labels].mean())
    noise = random.normal(0, 2, len(steps))
    if multiplies:
        season *= line / 200
        noise *= line / 200
        logs = effects.sum(axis=1) / 200
        effects = effects.mul((line + season) * np.expm1(logs) / logs / 200, axis=0)
    rows["sales"] = line + season + effects.sum(axis=1) + noise
    level = line[n_labels - 1]
    parts = effects.assign(level=level, trend=line - level, season=season)
    return rows, parts[n_labels:].reset_index(drop=True), dict.fromkeys(times[is_fair], "fair")


def sizes() -> Iterator[list[str]]:
    """Each part over its true size, as a least-squares factor. A cell has the seeds' range."""
    yield ["Series", *PARTS, "Noise over the forecast"]
    for kind in KINDS:
        found = []
        for seed in SEEDS:
            rows, true, fairs = synthetic(kind, seed)
            model = ConformalForecaster(len(true), time="at", holidays=fairs)
            model.learn_many(rows[: -len(true)], "sales")
            parts = model.forecast_distribution(rows[-len(true) :].drop(columns="sales")).explain()
            factors = [parts[name] @ true[name] / (true[name] @ true[name]) for name in PARTS]
            found.append([*factors, (parts["noise"] / parts["forecast"]).abs().max()])
        *least, _ = np.min(found, axis=0)
        *greatest, noise = np.max(found, axis=0)
        ranges = (f"{low:.2f} to {high:.2f}" for low, high in zip(least, greatest, strict=True))
        yield [kind, *ranges, f"{noise:.2%}"]


def cost() -> Iterator[list[str]]:
    """The processor's time for `explain`, over that of the forecast, with five features."""
    yield ["Series", "Forecast", "explain", "Ratio"]
    for n_series in (1, 300):
        random = np.random.default_rng(0)
        days = pd.date_range("2030-01-01", periods=228)
        rows = pd.MultiIndex.from_product([range(n_series), days]).to_frame(False, ["id", "at"])
        features = random.normal(size=(len(rows), 5))
        rows[[*"abcde"]] = features
        rows["sales"] = 100 + features @ np.arange(5) + random.normal(size=len(rows))
        is_past = rows["at"] < days[200]
        model = ConformalForecaster(28, (0, math.inf), time="at", series="id")
        model.learn_many(rows[is_past], "sales")
        future = rows[~is_past].drop(columns="sales")
        seconds = []
        for _ in range(5):
            start = time.process_time()
            outlook = model.what_if(future)
            middle = time.process_time()
            outlook.explain()
            seconds.append([middle - start, time.process_time() - middle])
        forecast, explain = np.min(seconds, axis=0)
        times = (f"{1000 * each:.1f} ms" for each in (forecast, explain))
        yield [f"{n_series}", *times, f"{explain / forecast:.2f}"]
