"""Synthetic farms, with a row every three hours."""

import numpy as np
import pandas as pd

BOUNDS = "--target power --bounds 0 1"
DAILY = f"{BOUNDS} --time at --series farm --every 1d --delay 1d --no-forest"
ENDS = "forecast", "lower", "upper"


def farms(n_days, names=("north", "south", "west"), step="3h"):
    times = pd.date_range(
        "2030-01-01", periods=n_days * (pd.Timedelta("1D") // pd.Timedelta(step)), freq=step
    )
    frame = pd.DataFrame([(at, name) for at in times for name in names], columns=["at", "farm"])
    wind, noise = np.random.default_rng(0).normal(size=(len(frame), 2)).T
    return frame.assign(
        wind=wind.round(2), power=(0.5 + 0.15 * wind + 0.03 * noise).clip(0, 1).round(3)
    )


def day(frame, number):
    return frame[frame["at"].dt.day_of_year == number]


def until(frame, number):
    return frame[frame["at"].dt.day_of_year <= number]


def weather(frame):
    return frame.drop(columns="power")


def measured(frame):
    return frame.drop(columns="wind")


def ends(rows, *names):
    return [[row[name] for name in (*names, *ENDS)] for row in rows]
