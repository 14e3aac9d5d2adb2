"""The defensive Predictor, and simple ones to compare it with."""

from dataclasses import dataclass

from streamcp.game.players import AnnouncingSceptic, Round, observers
from streamcp.game.referee import legal_announcement
from streamcp.game.running import RunningMean, RunningQuantile


class DefensivePredictor:
    """Forecasts a root of the betting function, or its sign if it has none.

    If the function is continuous, s_n r_n ≤ 0 for every label: its Sceptic cannot gain.

    Args:
        against: a private Sceptic to answer and train, in place of the game's own.

    Reference: Nouretdinov and Lebedev (2013), Algorithm 2.
    """

    def __init__(self, against: AnnouncingSceptic | None = None) -> None:
        if against is not None and not hasattr(against, "announce"):
            raise TypeError(f"{type(against).__name__} announces no betting function to answer")
        self.against = against
        self._private_stake = 0.0

    def forecast(self, round: Round) -> float:
        if self.against is not None:
            betting = legal_announcement(self.against.announce(round), round.number)
            forecast = betting.answer()
            if round.quantile is not None:
                self._private_stake = betting(forecast)
            return forecast
        if round.betting is None:
            raise ValueError(
                f"Predictor has nothing to answer in round {round.number}, since Sceptic does not "
                "announce: use DefensivePredictor(against=KernelSceptic(...))"
            )
        return round.betting.answer()

    def observe(self, round: Round) -> None:
        if self.against is not None:
            if round.quantile is not None:  # A tie is settled against the stake that it answered.
                round = round._replace(stake=self._private_stake)
            for observe in observers([self.against]):
                observe(round)


@dataclass(frozen=True)
class ConstantPredictor:
    """Always forecasts `value`."""

    value: float = 0.0

    def forecast(self, round: Round) -> float:
        return self.value


class MeanPredictor:
    """Forecasts the mean of the labels so far."""

    def __init__(self) -> None:
        self._mean = RunningMean()

    def forecast(self, round: Round) -> float:
        return self._mean.value

    def observe(self, round: Round) -> None:
        self._mean = self._mean.after(round.label)


class QuantilePredictor:
    """Forecasts the game's quantile of the labels so far, or their median in a game of the mean."""

    def __init__(self) -> None:
        self._quantile = RunningQuantile(0.5)

    def forecast(self, round: Round) -> float:
        return self._quantile.value

    def observe(self, round: Round) -> None:
        self._quantile = self._quantile._replace(level=round.quantile or 0.5).after(round.label)


class LastLabelPredictor:
    """Forecasts the last label."""

    def __init__(self) -> None:
        self._label = 0.0

    def forecast(self, round: Round) -> float:
        return self._label

    def observe(self, round: Round) -> None:
        self._label = round.label
