"""A sharp daily pattern whose labels come a day late, beside river's Mondrian forest."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import forest, stream

from streamcp.online import AdaptiveConformalRegressor

N_ROWS, DELAY = 4000, 24
FEATURES = [
    ["hr", "workingday", "weathersit", "temp", "hum"],
    ["hr", "weekday", "temp", "hum", "windspeed"],
]


def error(model: Any, pairs: list[tuple[Any, float]], takes_ids: bool) -> float:
    """The mean absolute error of all rows, the first day's too."""
    forecasts, errors = {}, []
    for i, x, y in stream.simulate_qa(pairs, None, DELAY):
        keywords = {"id": i} if takes_ids else {}
        if y is None:
            forecasts[i] = model.predict_one(x, **keywords) or 0.0
        else:
            errors.append(abs(forecasts.pop(i) - y))
            model.learn_one(x, y, **keywords)
    return np.mean(errors).item()


def table(data: Path) -> Iterator[list[str]]:
    yield ["Features", "streamcp", "With trees", "`AMFRegressor`", "With trees, over it"]
    hours = pd.read_csv(data / "hour.csv")[:N_ROWS]
    for names in FEATURES:
        pairs = list(zip(hours[names].to_dict("records"), hours["cnt"].tolist(), strict=True))
        plain, with_trees = (
            error(AdaptiveConformalRegressor((0, math.inf), forest=has_trees), pairs, True)
            for has_trees in (False, True)
        )
        theirs = error(forest.AMFRegressor(seed=0), pairs, False)
        errors = (f"{each:.1f}" for each in (plain, with_trees, theirs))
        yield [", ".join(names), *errors, f"{with_trees / theirs:.2f}"]
