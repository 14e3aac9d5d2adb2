"""Synthetic shops, their forecasts from one plain process with pandas, and Spark's."""

import math

import numpy as np
import pandas as pd

from streamcp.online import ConformalForecaster
from tests.spark.requirements import import_or_skip

MODEL = ConformalForecaster(3, (0, math.inf), time="day", series="shop")
DAYS = list(pd.date_range("2030-01-01", periods=24).date)
SCHEMA = "region string, shop long, day date, sales double"
LEVELS = [0.1, 0.9]
NUMBERS = ["horizon", "forecast", "mean", "lower", "upper", "q0.1", "q0.9"]


def shops(days=DAYS, regions=("north", "south"), names=(7, 2**60 + 1)):
    """In the order of series and time. Every region has shops of the same names."""
    cells = [(region, shop, day) for region in regions for shop in names for day in days]
    rows = pd.DataFrame(cells, columns=["region", "shop", "day"], dtype=object)
    return rows.assign(sales=np.random.default_rng(0).gamma(9, size=len(rows)))


def on_spark(spark, rows, schema=SCHEMA, seed=0):
    """Shuffled. pandas would take None for NaN, so the rows go as tuples."""
    shuffled = rows.sample(frac=1, random_state=seed).astype(object)
    return spark.createDataFrame(list(shuffled.itertuples(index=False, name=None)), schema)


def ask(history, model=MODEL, **options):
    options = {"by": "region", "target": "sales", "quantiles": LEVELS} | options
    return import_or_skip().forecast_panel(history, model, **options)


def one_process(rows, model=MODEL, by=("region",), future=None):
    """What a loop over the groups gives."""
    unused, frames = [name for name in by if name not in model.roles.key_columns], []
    for key, own in rows.groupby(list(by), dropna=False):
        twin, group = model.clone(), dict(zip(by, key, strict=True))
        twin.learn_many(own.drop(columns=unused), "sales")
        plan = None if future is None else future[(future[list(by)] == key).all(axis=1)]
        frames.append(twin.forecast_distribution(plan).to_frame(LEVELS).assign(**group))
    return pd.concat(frames)


def listed(table, *names):
    """Those columns and the numbers of each row, of a frame of pandas or of Spark."""
    names = [*(names or ["region", "shop", "day", "origin"]), *NUMBERS]
    if isinstance(table, pd.DataFrame):
        return sorted(table[names].astype(object).itertuples(index=False, name=None))
    rows = table.collect()
    assert {row.error for row in rows} == {None}
    return sorted(tuple(row[name] for name in names) for row in rows)
