"""The running totals of an experiment, in constant space."""

from __future__ import annotations

from typing import NamedTuple

from streamcp.experiments.accuracy import Accuracy, IntervalRecord
from streamcp.experiments.events import Calibrated, Tested
from streamcp.experiments.protocol import Setup
from streamcp.experiments.reliability import Reliability
from streamcp.experiments.verdict import GameVerdict
from streamcp.game import Event, Settlement

N_EXAMPLES = 5


class Tally(NamedTuple):
    """Immutable totals: `after(event)` gives the next ones.

    Sizes and errors are on the scale of [-1, 1].
    """

    capital: float = 1.0
    n_rounds: int = 0
    squared_error: float = 0.0
    n_calibrated: int = 0
    threshold: float = float("inf")
    n_tested: int = 0
    n_covered: int = 0
    n_empty: int = 0
    n_rootless: int = 0
    total_size: float = 0.0
    examples: tuple[Tested, ...] = ()
    verdict: GameVerdict | None = None
    reliability: Reliability = Reliability()
    accuracy: Accuracy = Accuracy()
    intervals: IntervalRecord = IntervalRecord()
    capitals: tuple[float, ...] = ()
    debts: tuple[float, float] | None = None

    @classmethod
    def opening(cls, setup: Setup) -> Tally:
        return cls(
            setup.capital,
            reliability=Reliability.opening(setup.quantile),
            accuracy=Accuracy.opening(setup.quantile),
            capitals=tuple(setup.capital / len(setup.parts) for _ in setup.parts),
        )

    def after(self, event: Event) -> Tally:
        match event:
            case Settlement(round=round):
                intervals = self.intervals
                if round.interval is not None:
                    intervals = intervals.after(round.interval, round.label)
                return self._replace(
                    capital=event.capital,
                    n_rounds=self.n_rounds + 1,
                    squared_error=self.squared_error + (round.label - round.forecast) ** 2,
                    verdict=(self.verdict or GameVerdict.opening(self.capital)).after(round),
                    reliability=self.reliability.after(round.forecast, round.label),
                    accuracy=self.accuracy.after(round),
                    intervals=intervals,
                    capitals=round.capitals,
                    debts=event.debts,
                )
            case Calibrated():
                return self._replace(n_calibrated=self.n_calibrated + 1, threshold=event.threshold)
            case Tested():
                return self._replace(
                    n_tested=self.n_tested + 1,
                    n_covered=self.n_covered + event.covered,
                    n_empty=self.n_empty + (not event.intervals),
                    n_rootless=self.n_rootless + (not event.has_root),
                    total_size=self.total_size + sum(high - low for low, high in event.intervals),
                    examples=(*self.examples, event)[:N_EXAMPLES],
                )
        return self

    @property
    def coverage(self) -> float | None:
        return self.n_covered / self.n_tested if self.n_tested else None

    @property
    def mean_size(self) -> float | None:
        return self.total_size / self.n_tested if self.n_tested else None

    @property
    def root_mean_square_error(self) -> float | None:
        return (self.squared_error / self.n_rounds) ** 0.5 if self.n_rounds else None

    @property
    def lacks_roots(self) -> bool:
        """Whether S had no root for most test examples, so that the forecasts and sets say little.

        Where every label is a bound, a good forecast often is one too. So forecasts that beat the
        best constant probability are excused.
        """
        brier = self.reliability.brier
        is_skilled = brier is not None and brier < self.reliability.constant_brier
        return 2 * self.n_rootless > self.n_tested and not is_skilled
