"""What a job says of each row of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.issued import KEPT_LEVELS, N_NUMBERS, Issued
from streamcp.forecasting.panel.scores.p_values import p_values, rounded_up

Status = Literal[
    "forecast",  # A new round.
    "replaced",  # An open round, forecast again.
    "learned",  # The label of an open round.
    "repeated",  # The row has its label already, and brings the same one or none.
    "changed",  # It brings another.
    "unmatched",  # A label with no open round, where forecasting is not asked for.
    "forgotten",  # The job no longer remembers whether it has seen a row as old as this.
    "revised",  # Its label has replaced another in the history.
    "set aside",  # Its time is far from all others, so its label is not believed.
]


@dataclass(slots=True)
class Replies:
    """Every array has an entry for each row, which is NaN where nothing was issued for it.

    Attributes:
        labels: the row's own. `firsts` has that which its forecast was judged by earlier.
        numbers: the forecast, its interval's ends, and its quantiles at KEPT_LEVELS.
        quantiles: those at the levels that were asked for.
        times, spans: the time of the row that was forecast, and how far past its origin that lay.
        codes: of the series, in the table of forecasts.
    """

    statuses: np.ndarray
    labels: Floats
    firsts: Floats
    p_values: Floats
    times: Floats
    spans: Floats
    numbers: Floats
    quantiles: Floats
    codes: Integers
    is_counted: np.ndarray
    alarms: np.ndarray

    @classmethod
    def blank(cls, labels: Floats, n_levels: int) -> Self:
        n = len(labels)
        statuses = np.empty(n, object)
        statuses[:] = "unmatched"
        blanks = np.full((4 + N_NUMBERS + n_levels, n), np.nan)
        numbers = blanks[4 : 4 + N_NUMBERS].T
        quantiles = blanks[4 + N_NUMBERS :].T
        flags = np.zeros((2, n), np.bool_)
        return cls(statuses, labels.copy(), *blanks[:4], numbers, quantiles, np.full(n, -1), *flags)  # type: ignore[call-arg]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: Any) -> "Replies":
        return Replies(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self, which: Any, others: "Replies") -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(others, field.name)

    def are(self, *statuses: Status) -> np.ndarray:
        return np.array([status in statuses for status in self.statuses.tolist()], np.bool_)

    @property
    def bring_labels(self) -> np.ndarray:
        """Whether each has a label that is judged and learned."""
        return ~np.isnan(self.labels) & self.are("forecast", "learned")

    @property
    def are_covered(self) -> np.ndarray:
        return (self.numbers[:, 1] <= self.labels) & (self.labels <= self.numbers[:, 2])

    def tell(self, where: Any, issued: Issued, levels: Sequence[float], level: float) -> None:
        """Write what was issued for these rows, and the p-values of any labels that they have."""
        found = issued.records
        self.numbers[where] = issued.numbers()
        self.times[where] = found["time"] if issued.rows is None else issued.rows.times
        self.spans[where] = found["time"] - found["origin"]
        self.codes[where] = found["code"]
        self.is_counted[where] = found["is_counted"]
        if levels:
            self.quantiles[where] = issued.quantiles(levels)
        self.p_values[where] = p_values(issued, self.labels[where], level)

    def recall(self, where: Any, settled: np.ndarray, levels: Sequence[float]) -> None:
        """The same for rows whose labels have been learned."""
        self.numbers[where] = settled["numbers"]
        self.firsts[where] = settled["label"]
        self.times[where] = settled["time"]
        self.spans[where] = settled["horizon"]
        self.codes[where] = settled["series"]
        self.is_counted[where] = settled["is_counted"]
        is_same = settled["label"] == self.labels[where]
        self.p_values[where] = np.where(is_same, settled["p_value"], np.nan)
        for k, level in enumerate(levels):
            if level in KEPT_LEVELS:
                self.quantiles[where, k] = settled["numbers"][:, 3 + KEPT_LEVELS.index(level)]

    def round_up(self, where: Any, level: float) -> None:
        """The p-values of labels that came after their forecasts."""
        self.p_values[where] = rounded_up(self.p_values[where], level)
