"""The standard errors of findings and of the calibration curve. They describe, and test nothing."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamcp.audit.books import Books
from streamcp.audit.dependence import design_effect


class Noise(NamedTuple):
    """How much the errors of one claim vary.

    Attributes:
        unit: their standard deviation, relative to the one that their tickets imply.
        width: the number of rows in a row's round, on average.
        correlation: that between the errors of two rows in one round.
    """

    unit: float
    n_rows: float
    width: float
    correlation: float
    lag: int

    @classmethod
    def of(cls, books: Books) -> "Noise":
        now = books.now
        whole = books.whole
        n = max(float(whole["n"]), 1.0)
        squares = float(whole["squares"])
        unit = max(math.sqrt(squares / (whole["variance"] or 1.0)), 1e-300)
        width = max(now["sum_mm"] / n, 1.0)
        correlation = 0.0
        if width > 1:
            mean = now["sum_e"] / n
            between = now["sum_ee"] - 2 * mean * now["sum_me"] + mean**2 * now["sum_mm"]
            spread = squares - n * mean**2
            is_known = now["n_settled"] > 2 and spread > 1e-9 * squares
            correlation = np.clip((between / spread - 1) / (width - 1), 0, 1) if is_known else 1.0
        return cls(unit, n, width, correlation, len(books.sizes) - 1)

    def of_sum(self, n_rows: Any, variance: Any, *, are_rounds: bool) -> Any:
        """The standard deviation of the sum of so many rows' errors, with this sum of variances.

        They are whole rounds, or else are taken to be spread evenly over the rounds. Errors that
        are within a lag of each other are taken to be the same.
        """
        share = 1.0 if are_rounds else n_rows / self.n_rows
        effect = design_effect(np.maximum(self.width * share, 1), self.correlation)
        overlap = 1 + self.lag * np.minimum(self.width * share, 1)
        return self.unit * np.sqrt(variance * effect * overlap)
