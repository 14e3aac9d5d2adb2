"""Whether totals gain from forecasting the upper levels as series of their own, and reconciling.

The hierarchies are those of the leaderboard: Walmart's departments in its stores, and pasta by
brand. Only series without a gap take part, so that the levels add up, and no features do.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from plans import DECILES, changes, judged

from streamcp.online import ConformalForecaster

HORIZON = 13
WAYS = "Own series", "Reconciled", "Mean of both"


def hierarchies(folder: Path) -> Iterator[tuple[str, pd.DataFrame, list[list[str]], int]]:
    """The name, the labels with a column for each series, the upper levels, and the origins."""
    rows = pd.read_csv(folder / "walmart.csv.gz", parse_dates=["time"])
    wide = rows.pivot_table("target", "time", ["Store", "Dept"]).dropna(axis=1)
    yield "Walmart", wide, [[], ["Store"], ["Dept"]], 3
    rows = pd.read_csv(folder / "hierarchical_sales_1W.csv.gz", parse_dates=["time"])
    rows["brand"] = rows["id"].str.partition("_")[0]
    wide = rows.pivot_table("target", "time", ["brand", "id"]).dropna(axis=1)
    yield "Pasta", wide, [[], ["brand"]], 10


def summing_matrix(wide: pd.DataFrame, levels: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """A row for each upper series, with a 1 for each series in it; and the level of each row."""
    keys = wide.columns.to_frame(index=False)
    groups = [keys.groupby(by, sort=False).ngroup() if by else 0 * keys.index for by in levels]
    blocks = [np.equal.outer(np.arange(max(group) + 1), np.array(group)) for group in groups]
    return np.vstack(blocks) * 1.0, np.arange(len(levels)).repeat(list(map(len, blocks)))


def reconciled(matrix: np.ndarray, summed: np.ndarray, direct: np.ndarray) -> np.ndarray:
    """How far the summed means move, by least squares with structural weights.

    Each series' variance is taken to be the number of series in it.
    """
    overlaps = matrix @ matrix.T
    return overlaps @ np.linalg.solve(overlaps + np.diag(matrix.sum(axis=1)), direct - summed)


def table(folder: Path) -> Iterator[list[str]]:
    """The scaled pinball loss of the upper levels, over that of `total`."""
    yield ["Hierarchy", "Level", "total(by=...)", *WAYS]
    for name, wide, levels, n_origins in hierarchies(folder):
        matrix, level_of = summing_matrix(wide, levels)
        sums = pd.DataFrame(wide.to_numpy() @ matrix.T, wide.index).rename_axis(columns="id")
        lower, upper = (
            ConformalForecaster(HORIZON, time="time", series=list(each.columns.names))
            for each in (wide, sums)
        )
        losses = []
        for cut in len(wide) - HORIZON * np.arange(n_origins, 0, -1):
            for model, each in ((lower, wide), (upper, sums)):
                model.learn_many(each[:cut].melt(ignore_index=False, value_name="y"), "y")
            outlook = lower.forecast_distribution()
            totals = [outlook.total(by=by) for by in levels]
            direct = upper.forecast_distribution()
            shape = len(matrix), HORIZON, -1
            summed = np.vstack([total.quantile(DECILES) for total in totals]).reshape(shape)
            means = np.concatenate([total.mean for total in totals]).reshape(shape[:2])
            moves = reconciled(matrix, means, direct.mean.reshape(shape[:2]))
            alone = direct.quantile(DECILES).reshape(shape)
            answers = summed, alone, summed + moves[..., np.newaxis], (summed + alone) / 2
            came = sums[cut : cut + HORIZON].to_numpy().T
            scales = changes(sums[:cut].to_numpy().T, 1)
            chosen = [level_of == k for k in range(len(levels))]
            losses.append(
                [[judged(a[its], came[its], scales[its])[1] for a in answers] for its in chosen]
            )
        by_level = np.mean(losses, axis=0)
        titles = [", ".join(by) or "all series" for by in levels]
        for title, (ours, *others) in zip(
            [*titles, "mean of the levels"], [*by_level, by_level.mean(axis=0)], strict=True
        ):
            yield [name, title, f"{ours:.3f}", *(f"{loss / ours:.3f}" for loss in others)]
