"""`forecast_panel` on one core, from Parquet to Parquet, beside a loop over the same groups."""

import math
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scale import HORIZON, sales

from fleet.contenders import Run, apart, check_agreement, held_session
from streamcp.online import ConformalForecaster

SIZE, WARM_UP = (20, 1000), (1, 20)  # Groups, and the series of each.
N_DAYS, QUANTILES = 120, [0.1, 0.9]
MODEL = ConformalForecaster(HORIZON, (0, math.inf), time="day", series="item")


def table() -> Iterator[list[str]]:
    alone, spark = runs = [apart(plain), apart(on_spark)]
    check_agreement(runs)
    yield ["Time", "Plain process", "Spark, 1 core", "Spark over plain"]
    for name, ours, theirs in [
        ("On the clock", alone.wall, spark.wall),
        ("Of the processor", alone.processor, spark.processor),
    ]:
        yield [name, f"{ours:.0f} s", f"{theirs:.0f} s", f"{theirs / ours:.2f}"]


def history(n_groups: int, n_series: int) -> pd.DataFrame:
    rows = sales(np.random.default_rng(0).lognormal(1, 1, n_groups * n_series), 0, N_DAYS)
    return rows.assign(region=rows["item"] // n_series)


def plain() -> Run:
    """At its best: each group is a frame in memory already, in order, and nothing is written."""
    _loop(history(*WARM_UP))
    return _loop(history(*SIZE))


def _loop(rows: pd.DataFrame) -> Run:
    run, uppers = Run(), []
    for _, group in rows.groupby("region"):
        own, model = group.drop(columns="region"), MODEL.clone()
        with run.timing_this_process():
            model.learn_many(own, "sales")
            forecasts = model.forecast_distribution().to_frame(QUANTILES)
        uppers += forecasts["upper"].tolist()
    run.checksum = math.fsum(uppers)
    return run


def on_spark() -> Run:
    spark = held_session(1, {})
    _job(spark, history(*WARM_UP))
    run = _job(spark, history(*SIZE))
    spark.stop()
    return run


def _job(spark: Any, rows: pd.DataFrame) -> Run:
    from streamcp.spark import forecast_panel

    run = Run()
    with tempfile.TemporaryDirectory() as folder:
        rows.sample(frac=1, random_state=0).to_parquet(f"{folder}/history", index=False)
        with run.timing_spark():
            shuffled = spark.read.parquet(f"{folder}/history")
            answers = forecast_panel(
                shuffled, MODEL, by="region", target="sales", quantiles=QUANTILES
            )
            answers.write.parquet(f"{folder}/out")
        written = pd.read_parquet(f"{folder}/out", columns=["upper", "error"])
    for error in written["error"].dropna().head(1):
        raise RuntimeError(f"a group failed: {error}")
    run.checksum = math.fsum(written["upper"])
    return run
