"""Ten wind farms whose labels come two days late, for methods that know nothing of time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cache import Cache
from contenders import outcome
from trial import Stream

ROWS_A_DAY, FIRST_SCORED_DAY = 240, 75

# The peers that are left out each take minutes on this many rows.
NAMES = ["streamcp", "river, linear", "river, Mondrian", "MAPIE, ACI", "conformalopt"]


def wind_farms(data: Path) -> Stream:
    """January to May 2012. A row is stamped with the end of its hour."""
    rows = pd.read_csv(data / "gefcom2014_wind.csv.gz", parse_dates=["TIMESTAMP"])
    rows = rows[rows["TIMESTAMP"] <= "2012-06-01"]
    features = rows[["U10", "V10", "U100", "V100"]].assign(
        speed=np.hypot(rows["U100"], rows["V100"]),
        hour=rows["TIMESTAMP"].dt.hour,
        farm=rows["ZONEID"].astype(str),
    )
    return Stream(
        features,
        rows["TARGETVAR"].to_numpy(float),
        (0, 1),
        delay=2,
        batch=ROWS_A_DAY,
        warm_up=FIRST_SCORED_DAY * ROWS_A_DAY,
        group_by="farm",
    )


def table(data: Path, cache: Cache) -> Iterator[list[str]]:
    yield ["Method", "Interval score", "Coverage", "Worst farm", "The whole range", "µs a row"]
    stream = wind_farms(data)
    farms = stream.features["farm"].to_numpy()[stream.warm_up :]
    for name in NAMES:
        covered, scores, whole_range, seconds = outcome(name, stream, cache)
        shares = covered.mean(), pd.Series(covered).groupby(farms).mean().min(), whole_range.mean()
        yield [name, f"{scores.mean():.3f}", *(f"{s:.1%}" for s in shares), f"{seconds * 1e6:,.0f}"]
