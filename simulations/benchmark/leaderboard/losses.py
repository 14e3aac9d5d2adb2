"""Each leaderboard's own score of the nine deciles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from leaderboard.tasks import KEY, Task, Window

DECILES = [tenths / 10 for tenths in range(1, 10)]


class Result(NamedTuple):
    score: float
    coverage: float  # Of the interval from the first decile to the last.


def judge(task: Task, forecasts: Sequence[np.ndarray]) -> Result:
    """`forecasts` has an array for each window, with the deciles of each of its future rows.

    fev-bench's scaled quantile loss gives each target of each window the same weight. GIFT-Eval's
    CRPS is the sum of all losses over that of the absolute labels.
    """
    pairs = zip(task.windows(), forecasts, strict=True)
    windows = [_losses(window, deciles, task.season) for window, deciles in pairs]
    rows = pd.concat(windows)
    if task.benchmark == "fev-bench":
        means = [losses.groupby("variable")["scaled"].mean() for losses in windows]
        score = pd.concat(means).mean()
    else:
        score = rows["loss"].sum() / rows["label"].abs().sum()
    return Result(float(score), float(rows["is_covered"].mean()))


def _losses(window: Window, deciles: np.ndarray, season: int) -> pd.DataFrame:
    """For the rows that have a label. A series that never changed has no scaled loss."""
    has_label = window.future["label"].notna().to_numpy()
    rows = window.future.loc[has_label, [*KEY, "label"]]
    deciles = deciles[has_label]
    if not np.isfinite(deciles).all():
        raise ValueError("a label has no forecast")
    errors = rows[["label"]].to_numpy() - deciles
    levels = np.array(DECILES)
    losses = 2 * np.maximum(levels * errors, (levels - 1) * errors).mean(axis=1)
    scales = rows.join(_scales(window.history, season), on=KEY)["scale"]
    return rows.assign(
        loss=losses,
        scaled=losses / scales.replace(0, np.nan),
        is_covered=(errors[:, 0] >= 0) & (errors[:, -1] <= 0),
    )


def _scales(history: pd.DataFrame, season: int) -> pd.Series:
    """Each series' mean absolute change over a season."""
    changes = history.groupby(KEY)["label"].diff(season).abs()
    return history[KEY].assign(scale=changes).groupby(KEY)["scale"].mean()
