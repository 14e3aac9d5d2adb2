"""Interval scores and coverage on public tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cache import Cache
from contenders import CONTENDERS, outcome
from trial import Stream

MAX_ROWS = 8000


def public_streams(data: Path) -> dict[str, Stream]:
    """Ids, dates and columns that give the label away are left out."""
    students = pd.read_csv(data / "student-por.csv", sep=";")
    wines = pd.read_csv(data / "winequality-red.csv", sep=";").drop_duplicates()
    voices = pd.read_csv(data / "parkinsons_updrs.data")
    voices = voices.drop(columns=["subject#", "age", "sex", "motor_UPDRS"])
    hours = pd.read_csv(data / "hour.csv")
    hours = hours[["mnth", "hr", "weathersit", "temp", "atemp", "windspeed", "cnt", "hum"]]
    turbines = pd.read_csv(data / "Task15_W_Zone1.csv").drop(columns=["ZONEID", "TIMESTAMP"])
    sensors = pd.read_csv(data / "AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    sensors = sensors.dropna(axis="columns", how="all").drop(columns=["Date", "Time", "AH"])
    teams = pd.read_csv(data / "garments_worker_productivity.csv").drop(columns="date")
    return {
        "marks": _stream(students, "G3", (0, 20)),
        "wine": _stream(wines, "quality", (0, 10)),
        "Parkinson's": _stream(voices, "total_UPDRS", (0, 176)),
        "garments": _stream(teams, "actual_productivity", (0, 1)),
        "wind, shuffled": _stream(turbines, "TARGETVAR", (0, 1)),
        "wind": _stream(turbines, "TARGETVAR", (0, 1), in_time_order=True),
        "humidity": _stream(hours, "hum", (0, 1), in_time_order=True),
        "air": _stream(sensors, "RH", (0, 100), in_time_order=True),
    }


def _stream(
    table: pd.DataFrame, target: str, bounds: tuple[float, float], *, in_time_order: bool = False
) -> Stream:
    table = table[table[target].notna()]
    rows = (table if in_time_order else table.sample(frac=1, random_state=0))[:MAX_ROWS].copy()
    labels = rows.pop(target).clip(*bounds).to_numpy(float)
    return Stream(rows, labels, bounds, in_time_order)


def table(data: Path, cache: Cache) -> Iterator[list[str]]:
    yield ["Stream", *CONTENDERS, "Ours over the best peer"]
    ratios, seconds = [], []
    for name, stream in public_streams(data).items():
        outcomes = [outcome(contender, stream, cache) for contender in CONTENDERS]
        scores = [o.scores.mean() for o in outcomes]
        ratios.append(scores[0] / min(scores[1:]))
        seconds.append([o.seconds_per_row for o in outcomes])
        cells = (f"{o.scores.mean():.3f} ({o.covered.mean():.0%})" for o in outcomes)
        yield [name, *cells, f"{ratios[-1]:.2f}"]
    yield ["Geometric mean", *[""] * len(CONTENDERS), f"{np.exp(np.log(ratios).mean()):.2f}"]
    times = np.median(seconds, axis=0) * 1e6
    yield ["Median µs a row", *(f"{t:,.0f}" for t in times), f"{times[0] / min(times[1:]):.2f}"]
