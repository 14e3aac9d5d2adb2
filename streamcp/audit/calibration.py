"""The calibration curve: what came, against what was forecast."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamcp.audit.books import Books
from streamcp.audit.claims import Claim
from streamcp.audit.noise import Noise
from streamcp.audit.roster import FORECAST
from streamcp.audit.tallies import BIN, filled, joined

N_POINTS = 16


class CalibrationPoint(NamedTuple):
    """Rows with similar forecasts or, in the audit of several claims, all the rows of one claim.

    Attributes:
        forecast: their mean forecast, or the mean width of their intervals.
        promised, observed: that, and their mean label. For a quantile or an interval, its level
            and the share of labels below or within it, with ties counted on whichever side brings
            the two closest.
    """

    n_rounds: int
    forecast: float
    promised: float
    observed: float


def calibration(
    claims: Sequence[Claim], all_books: Sequence[Books]
) -> tuple[tuple[CalibrationPoint, ...], tuple[float, ...]]:
    """The points, and the standard error of what each observed."""
    points = []
    errors = []
    for claim, books in zip(claims, all_books, strict=True):
        noise = Noise.of(books)
        for rows in _even_groups(books) if len(claims) == 1 else [_all_rows(books)]:
            points.append(point_of(rows, claim))
            spread = noise.of_sum(rows["n"], rows["variance"], are_rounds=False)
            errors.append(float(spread / rows["n"]) if rows["n"] else math.nan)
    return tuple(points), tuple(errors)


def point_of(rows: np.void, claim: Claim) -> CalibrationPoint:
    n = int(rows["n"])
    forecast, paid, owed = (
        float(rows[name] / n) if n else math.nan for name in ("forecast", "paid", "owed")
    )
    if claim.level is None:
        return CalibrationPoint(n, forecast, forecast, paid)
    observed = min(max(claim.level, 1 - owed), 1 - paid) if n else math.nan
    return CalibrationPoint(n, forecast, claim.level, observed)


def shortfall(point: CalibrationPoint, claim: Claim) -> float:
    """How much too low or too narrow the forecasts were: in the label's units, or as a share.

    A mean is too low if the labels exceed it, and a quantile if too few labels fall below it.
    """
    excess = point.observed - point.promised
    return excess if claim.kind == "mean" else -excess


def _even_groups(books: Books) -> list[np.void]:
    """Groups of about equally many rows, and fewer of them while the rows are few."""
    bins = filled(books.sketch.view(BIN))
    total = bins["n"].sum()
    n_points = min(np.ceil(np.sqrt(total) / 3), N_POINTS)
    groups = (bins["n"].cumsum() - bins["n"] / 2) * n_points // max(total, 1)
    return [joined(bins[groups == group]) for group in np.unique(groups)]


def _all_rows(books: Books) -> np.void:
    """Their forecast is the mean of the finite ones."""
    rows = books.whole
    finite = joined(books.bins(FORECAST))
    rows["forecast"] = finite["forecast"] / finite["n"] * rows["n"] if finite["n"] else math.nan
    return rows
