"""The one set of scores: coverage, width, pinball loss and error, as sums that can be added."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.issued import KEPT_LEVELS

MEASURES = "coverage", "width", "pinball_loss", "error"
TALLY_SHAPE = 2, len(MEASURES), 2  # Ours and the baseline; each measure; its sum and its count.


def measure(numbers: Floats, labels: Floats) -> Floats:
    """The MEASURES of each kept forecast. They are NaN where it is unknown or infinite."""
    point, lower, upper = numbers[:, :3].T
    with np.errstate(invalid="ignore", over="ignore"):
        loss = pinball(numbers[:, 3:], labels, np.array(KEPT_LEVELS))
        covered = np.where(np.isnan(lower), np.nan, (lower <= labels) & (labels <= upper))
        values = np.column_stack([covered, upper - lower, loss, np.abs(labels - point)])
    return np.where(np.isfinite(values), values, np.nan)


def pinball(quantiles: Floats, labels: Floats, levels: Floats) -> Floats:
    """Each row's loss, as a mean over its quantiles."""
    gaps = labels[:, np.newaxis] - quantiles
    return np.maximum(gaps * levels, gaps * (levels - 1)).mean(axis=1)


def terms(ours: Floats, baseline: Floats) -> Floats:
    """From the measures of some rows, what each row adds to a tally."""
    values = np.stack([ours, baseline], axis=1)
    return np.stack([np.nan_to_num(values), ~np.isnan(values)], axis=-1)


def total(tallies: Iterable[Floats]) -> Floats:
    return sum(tallies, np.zeros(TALLY_SHAPE))


def scores_of(tally: Floats) -> dict[str, Any]:
    """The counts and the means, with None for a mean of nothing. The baseline's are `naive`."""
    ours, baseline = (
        {
            name: finite_or_none(s / n) if n else None
            for name, (s, n) in zip(MEASURES, sums, strict=True)
        }
        for sums in tally.tolist()
    )
    n_labels, n_bounded = tally[0, :2, 1].astype(int).tolist()
    return {"n_labels": n_labels, "n_unbounded": n_labels - n_bounded} | ours | {"naive": baseline}


def finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


class Tallies(dict[Hashable, Floats]):
    """A tally under each key."""

    def add(self, keys: np.ndarray, added: Floats) -> None:
        """Row after row, so that no sum depends on how the rows were batched."""
        distinct, places = np.unique(keys, return_inverse=True)
        blank = np.zeros(TALLY_SHAPE)
        before = [self.get(key, blank) for key in distinct.tolist()]
        columns = np.vstack([np.reshape(before, (-1, *TALLY_SHAPE)), added])
        columns = columns.reshape(-1, math.prod(TALLY_SHAPE)).T
        places = np.append(np.arange(len(distinct)), places)
        sums: Any = np.column_stack([np.bincount(places, column) for column in columns])
        self.update(zip(distinct.tolist(), sums.reshape(-1, *TALLY_SHAPE), strict=True))

    def to_fields(self) -> Written:
        keys = sorted(self, key=repr)
        return {"keys": keys, "sums": np.reshape([self[key] for key in keys], (-1, *TALLY_SHAPE))}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        keys = fields.get("keys", list)
        return cls(zip(keys, fields.array("sums", len(keys), *TALLY_SHAPE), strict=True))
