"""How often the alarm rings on calm synthetic streams, and how soon after a change."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import ndtr

from streamcp.data import Bounds
from streamcp.online import (
    AdaptiveConformalRegressor,
    ConformalForecaster,
    ExchangeabilityAlarm,
    InductiveConformalRegressor,
)

BOUNDS = Bounds(0, 20)
N_CALM, N_AFTER = 20_000, 1000
N_STREAMS, N_CHANGED = 300, 30
N_OF_A_KIND, N_PAST_DAYS, N_WATCHED_DAYS = 100, 100, 200

# From the signal and the noise, which has deviation 1, to the label.
CHANGES: dict[str, Callable[[float, float], float]] = {
    "A shift of 4 deviations": lambda signal, noise: signal + noise + 4,
    "3 times the noise": lambda signal, noise: signal + 3 * noise,
    "Twice the noise": lambda signal, noise: signal + 2 * noise,
}
WATCHERS: dict[str, Callable[..., Any]] = {
    "Alone, on exact p-values": ExchangeabilityAlarm,
    "Adaptive regressor": lambda seed: AdaptiveConformalRegressor(BOUNDS, seed=seed),
    "Inductive regressor": lambda seed: InductiveConformalRegressor(BOUNDS, seed=seed),
}


def first_ring(watcher: Any, n_rows: int, label: Callable[..., float], seed: Any) -> float:
    """The number of the row at which it rings, or inf."""
    draws = np.random.default_rng(seed).normal(size=(n_rows, 4)).tolist()
    for number, (a, b, c, noise) in enumerate(draws, 1):
        signal = 10 + 2 * a
        y = BOUNDS.clip(label(signal, noise))
        if isinstance(watcher, ExchangeabilityAlarm):
            watcher.update(2 * ndtr(-abs(y - signal)))
        else:
            watcher.learn_one({"a": a, "b": b, "c": c}, y)
        if watcher.drift_detected:
            return number
    return np.inf


def watch(name: str, seed: int) -> tuple[bool, list[float]]:
    """Whether it rang falsely and, for the first seeds, how soon after each change."""
    watcher = WATCHERS[name](seed=seed)
    rang = first_ring(watcher, N_CALM, np.add, [seed, 0]) < np.inf
    if rang or seed >= N_CHANGED:
        return rang, []
    return rang, [first_ring(deepcopy(watcher), N_AFTER, c, [seed, 1]) for c in CHANGES.values()]


def table() -> Iterator[list[str]]:
    yield ["Alarm", "Calm streams that ring", *CHANGES]
    for name in WATCHERS:
        runs = Parallel(n_jobs=-1)(delayed(watch)(name, seed) for seed in range(N_STREAMS))
        delays = np.array([rows for _, rows in runs if rows]).T
        cells = (f"{np.median(rows):.0f} ({rows.max():.0f})" for rows in delays)
        yield [name, f"{sum(rang for rang, _ in runs)} of {N_STREAMS}", *cells]


def of_series() -> Iterator[list[str]]:
    """A forecaster's alarms on synthetic daily series, which it forecasts a day ahead."""
    random = np.random.default_rng(0)
    days = np.arange(N_PAST_DAYS + N_WATCHED_DAYS)
    shape = N_OF_A_KIND, len(days)
    noise = partial(random.normal, 0, 3, shape)
    kinds = {
        "A weekly season": 100 + 10 * np.sin(days * 2 * np.pi / 7) + noise(),
        "Heavy tails": 100 + 3 * random.standard_t(3, shape),
        "Counts with a mean of 2": random.poisson(2, shape),
        "Counts with a mean of 0.03": random.poisson(0.03, shape),
        "A random walk": 500 + noise().cumsum(axis=1),
        "Growth of 1% a day": np.exp(days / 100) * (100 + noise()),
        "Five times the noise for the last 20 days": 100
        + noise() * np.where(days < days[-20], 1, 5),
        "Half the level for the last 8 days": (100 + noise()) * np.where(days < days[-8], 1, 0.5),
    }
    labels = np.vstack([*kinds.values()])
    dates = pd.date_range("2030-01-01", periods=len(days))
    rows = pd.MultiIndex.from_product([dates, range(len(labels))], names=["day", "series"])
    rows = rows.to_frame(index=False).assign(y=labels.T.ravel())
    model = ConformalForecaster(1, time="day", series="series")
    model.learn_many(rows[rows["day"] < dates[N_PAST_DAYS]], "y")
    has_rung = np.zeros(len(labels), bool)
    for date in dates[N_PAST_DAYS:]:
        model.forecast_distribution()
        model.learn_many(rows[rows["day"] == date], "y")
        has_rung[model.briefing().alarms["series"].to_numpy(int)] = True
    yield ["Series", f"Of {N_OF_A_KIND}, those that ring"]
    for kind, rang in zip(kinds, has_rung.reshape(len(kinds), -1), strict=True):
        yield [kind, str(rang.sum())]
