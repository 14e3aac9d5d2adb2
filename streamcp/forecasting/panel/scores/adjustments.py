"""Whether a planner's adjustments helped, by the reason that was given for them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, factorised
from streamcp.forecasting.panel.issued import Issued

ADJUSTMENT_MEASURES = "error", "unadjusted_error", "bias", "unadjusted_bias"


class AdjustmentTallies(dict[str, Floats]):
    """Under each reason, how many of its forecasts met their labels, and the sum of each measure.

    A forecast with its adjustments is compared with the same one without those of that reason.
    Both are means, as a plan's are, since no factor moves the median of rare sales. So their errors
    are squared.
    """

    def add(self, issued: Issued, labels: Floats) -> None:
        if "reasons" not in issued.columns:
            return
        is_judged = issued.columns["reasons"].astype(bool) & issued.records["is_counted"][:, None]
        rows, _ = is_judged.nonzero()
        adjusted = issued.columns["adjusted"][rows] - labels[rows]
        without = issued.columns["without"][is_judged] - labels[rows]
        terms = np.ones(len(rows)), adjusted**2, without**2, adjusted, without
        reasons, codes = factorised(issued.columns["reasons"][is_judged].tolist())
        sums = np.column_stack([np.bincount(codes, term) for term in terms])
        for reason, tally in zip(reasons, sums, strict=True):
            self[reason] = tally + self.get(reason, 0.0)

    def scores(self, waiting: Iterable[Issued]) -> list[dict[str, Any]]:
        """An entry for each reason, also if all its forecasts are still among those waiting."""
        n_open: Counter[Any] = Counter()
        for issued in waiting:
            n_open.update(filter(None, issued.columns["reasons"].flat))
        found = []
        for reason in sorted({*self, *n_open}):
            scores = dict.fromkeys([*ADJUSTMENT_MEASURES, "helped"])
            n_labels = 0
            if reason in self:
                n_labels, *sums = self[reason].tolist()
                means = [total / n_labels for total in sums]
                measures = means[0] ** 0.5, means[1] ** 0.5, *means[2:]
                scores |= zip(ADJUSTMENT_MEASURES, measures, strict=True)
                scores["helped"] = sums[0] < sums[1]
            counts = {"n_labels": int(n_labels), "n_open": n_open[reason]}
            found.append({"reason": reason} | counts | scores)
        return found

    def to_fields(self) -> Written:
        sums = np.reshape([*self.values()], (-1, 1 + len(ADJUSTMENT_MEASURES)))
        return {"reasons": list(self), "sums": sums}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        reasons = fields.each("reasons", str)
        sums = fields.array("sums", len(reasons), 1 + len(ADJUSTMENT_MEASURES))
        return cls(zip(reasons, sums, strict=True))


def is_adjusted(issued: Issued) -> np.ndarray:
    """Which of these forecasts have an adjustment."""
    if "reasons" not in issued.columns:
        return np.zeros(len(issued), np.bool_)
    return issued.columns["reasons"][:, 0].astype(bool)
