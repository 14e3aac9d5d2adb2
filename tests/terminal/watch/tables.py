"""Synthetic tables to watch."""

import numpy as np
import pandas as pd

SHOPS = "north", "[bold]south[/]\x1b[2J", "西"
TIMED = "--target sales --time day --series shop"
ROWS = f"{TIMED} --bounds 0 1000 --no-forest"
UNTIMED = "--target sales --bounds 0 1000 --drop day"


def shops(n_days, names=SHOPS, breaks_at=None, swing=1):
    """From the day `breaks_at`, the last shop sells far more, and is `swing` times as noisy."""
    days = pd.date_range("2030-01-01", periods=n_days)
    frame = pd.DataFrame([(day, name) for day in days for name in names], columns=["day", "shop"])
    noise = np.random.default_rng(0).normal(size=len(frame))
    if breaks_at is not None:
        is_broken = ((frame["day"] >= days[breaks_at]) & (frame["shop"] == names[-1])).to_numpy()
        noise[is_broken] = 60 + swing * noise[is_broken]
    return frame.assign(sales=(500 + 3 * noise).clip(0, 1000).round(2))
