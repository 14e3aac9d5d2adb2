"""`streamcp forecast` on a million synthetic rows, beside a program that reads them with pandas."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from releases import FORECAST, time_of_children
from timing import seconds

N_SERIES, N_DAYS, N_TURNS = 1000, 1000, 3
OPTIONS = "--target sales --time day --series shop --horizon 14"
WITH_PANDAS = """
import sys, pandas
from streamcp.online import ConformalForecaster
model = ConformalForecaster(14, time="day", series="shop")
model.learn_many(pandas.read_csv(sys.argv[1], parse_dates=["day"]), "sales")
model.forecast_distribution().to_frame().to_csv(sys.stdout, index=False)
"""


def table() -> Iterator[list[str]]:
    yield ["Labels", "The command", "pandas and the library", "Ratio"]
    random = np.random.default_rng(0)
    shops = [f"shop {k}" for k in range(N_SERIES)]
    days = pd.date_range("2020-01-01", periods=N_DAYS)
    rows = pd.MultiIndex.from_product([shops, days], names=["shop", "day"]).to_frame(index=False)
    kinds = {"Counts": random.poisson(20, len(rows)), "Floats": random.normal(100, 5, len(rows))}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        programs = [FORECAST, "forecast", path, *OPTIONS.split()], [WITH_PANDAS, path]
        for kind, labels in kinds.items():
            rows.assign(sales=labels).to_csv(path, index=False)
            turns = [list(map(_processor_time, programs)) for _ in range(N_TURNS)]
            ours, theirs = np.min(turns, axis=0)
            yield [kind, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"]


def _processor_time(program: list[str | Path]) -> float:
    command = [sys.executable, "-c", *program]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return seconds(run, time_of_children)
