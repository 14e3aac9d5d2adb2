"""How good a game's forecasts and intervals have been, as immutable records of constant size."""

from __future__ import annotations

from typing import NamedTuple

from streamcp.game import IssuedInterval, Round
from streamcp.game.players import forecast_loss
from streamcp.game.running import RunningMean, RunningQuantile

N_BINS = 10
MEMORY = 50  # In rounds.


class Loss(NamedTuple):
    """The mean loss of all rounds, and one that forgets those more than about MEMORY ago."""

    mean: float = 0.0
    recent: float = 0.0
    n_rounds: int = 0

    def after(self, loss: float) -> Loss:
        n_rounds = self.n_rounds + 1
        mean = self.mean + (loss - self.mean) / n_rounds
        recent = self.recent + (loss - self.recent) / min(n_rounds, MEMORY)
        return Loss(mean, recent, n_rounds)


class Accuracy(NamedTuple):
    """Predictor's loss beside that of a baseline: the mean, or the quantile, of earlier labels.

    Attributes:
        n_above, n_tied: how many labels were above their forecast, and how many equal to it.
    """

    baseline: RunningMean | RunningQuantile = RunningMean()
    loss: Loss = Loss()
    baseline_loss: Loss = Loss()
    n_above: int = 0
    n_tied: int = 0

    @classmethod
    def opening(cls, quantile: float | None) -> Accuracy:
        return cls() if quantile is None else cls(RunningQuantile(quantile))

    def after(self, round: Round) -> Accuracy:
        baseline_loss = forecast_loss(self.baseline.value, round.label, round.quantile)
        return Accuracy(
            self.baseline.after(round.label),
            self.loss.after(round.loss),
            self.baseline_loss.after(baseline_loss),
            self.n_above + (round.label > round.forecast),
            self.n_tied + (round.label == round.forecast),
        )

    @property
    def share_above(self) -> float | None:
        return self.n_above / self.loss.n_rounds if self.loss.n_rounds else None


class BinnedCalibration(NamedTuple):
    """The residuals, summed in each tenth of the range of the forecasts.

    A quantile's tie may count on either side, so each bin has the least sum and the greatest.
    """

    bins: tuple[tuple[float, float], ...] = ((0.0, 0.0),) * N_BINS
    n_rounds: int = 0

    def after(self, round: Round) -> BinnedCalibration:
        ticket = round.ticket
        k = min(int(round.forecast * N_BINS // 2) + N_BINS // 2, N_BINS - 1)
        least, greatest = self.bins[k]
        sums = least + ticket.paid - ticket.price, greatest + ticket.owed - ticket.price
        return BinnedCalibration((*self.bins[:k], sums, *self.bins[k + 1 :]), self.n_rounds + 1)

    @property
    def error(self) -> float:
        """The mean over the rounds of how far their bin's mean residual is from 0."""
        return sum(max(least, -greatest, 0.0) for least, greatest in self.bins) / self.n_rounds


class IntervalRecord(NamedTuple):
    """How the intervals that Predictor issued have fared."""

    n_rounds: int = 0
    n_below: int = 0
    n_above: int = 0
    total_width: float = 0.0

    def after(self, interval: IssuedInterval, label: float) -> IntervalRecord:
        return IntervalRecord(
            self.n_rounds + 1,
            self.n_below + (label < interval.lower),
            self.n_above + (label > interval.upper),
            self.total_width + interval.upper - interval.lower,
        )

    @property
    def n_covered(self) -> int:
        return self.n_rounds - self.n_below - self.n_above

    @property
    def coverage(self) -> float | None:
        return self.n_covered / self.n_rounds if self.n_rounds else None

    @property
    def mean_width(self) -> float | None:
        return self.total_width / self.n_rounds if self.n_rounds else None
