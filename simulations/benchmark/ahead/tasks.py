"""Public series to forecast a day at a time."""

import math
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from river import datasets

DAY = pd.Timedelta(days=1)
LEVELS = [percent / 100 for percent in range(5, 100, 10)]
POSITIVE = (0, math.inf)


@dataclass(frozen=True)
class Task:
    """A day's rows are forecast as it starts, and their labels come `days_late` after it ends.

    `frame` is in the order of its column "at". The rows from `first_scored` on are judged.
    """

    frame: pd.DataFrame
    labels: pd.Series
    bounds: tuple[float, float]
    first_scored: int
    series: str | None
    days_late: int

    @property
    def cutoffs(self) -> pd.Series:
        """A row's forecast may use the labels from before this moment."""
        return self.frame["at"].dt.floor("D") - self.days_late * DAY


def _task(
    table: pd.DataFrame,
    target: str,
    bounds: tuple[float, float],
    *,
    days: int = 365,
    scored_days: int = 120,
    series: str | None = None,
    days_late: int = 0,
) -> Task:
    """The table's last `days`."""
    table = table[table[target].notna()].sort_values("at", kind="stable")
    end = table["at"].max().floor("D") + DAY
    frame = table[table["at"] >= end - days * DAY].reset_index(drop=True)
    first_scored = int((frame["at"] < end - scored_days * DAY).sum())
    labels = frame.pop(target).astype(float)
    return Task(frame, labels, bounds, first_scored, series, days_late)


def shipped_tasks() -> dict[str, Task]:
    """These tables are installed with river."""
    water = pd.read_csv(datasets.WaterFlow().path, names=["at", "flow"], header=0)
    water["at"] = pd.to_datetime(water["at"], utc=True).dt.tz_localize(None)
    polls = pd.read_csv(datasets.TrumpApproval().path)
    days = pd.to_datetime(polls.pop("ordinal_date").map(date.fromordinal))
    approval = polls.pop("five_thirty_eight")
    polls = polls.shift().assign(at=days, approval=approval)[1:]  # Yesterday's polls are known.
    return {
        "water flow": _task(water, "flow", POSITIVE, scored_days=35),
        "approval": _task(polls, "approval", (0, 100), days=1000, scored_days=500),
    }


def folder_tasks(data: Path) -> dict[str, Task]:
    """For the bikes and the air, the weather as it was measured stands in for its forecast."""
    wind = pd.read_csv(data / "gefcom2014_wind.csv.gz", parse_dates=["TIMESTAMP"])
    wind = wind.rename(columns={"TIMESTAMP": "at", "ZONEID": "farm"})
    wind = wind[wind["farm"].isin([1, 4, 7]) & (wind["at"] < "2013-07-01")]
    wind = wind.assign(farm=wind["farm"].astype(str), speed=np.hypot(wind["U100"], wind["V100"]))
    bikes = pd.read_csv(data / "hour.csv", parse_dates=["dteday"])
    bikes["at"] = bikes["dteday"] + pd.to_timedelta(bikes["hr"], unit="h")
    weather = ["at", "weathersit", "temp", "windspeed", "hum"]
    prices = pd.read_csv(data / "Task15_P.csv").drop(columns="ZONEID")
    prices["at"] = pd.to_datetime(prices.pop("timestamp"), format="%m%d%Y %H:%M")
    air = pd.read_csv(data / "AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    air["at"] = pd.to_datetime(air["Date"] + " " + air["Time"], format="%d/%m/%Y %H.%M.%S")
    return {
        "wind": _task(wind, "TARGETVAR", (0, 1), days=240, series="farm"),
        "wind, 2 days late": _task(wind, "TARGETVAR", (0, 1), days=240, series="farm", days_late=2),
        "rentals": _task(bikes[[*weather, "workingday", "cnt"]], "cnt", POSITIVE),
        "humidity": _task(bikes[weather], "hum", (0, 1)),
        "prices": _task(prices, "Zonal Price", POSITIVE),
        "nitrogen dioxide": _task(air[["at", "T", "RH", "NO2(GT)"]], "NO2(GT)", POSITIVE),
    }
