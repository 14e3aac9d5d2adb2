"""The defensive Predictor, and simple ones to compare it with."""

from dataclasses import dataclass

from streamcp.game.players import AnnouncingSceptic, Round, observers
from streamcp.game.referee import legal_announcement


class DefensivePredictor:
    """Forecasts a root of the betting function, or its sign if it has none.

    If the function is continuous, s_n (y_n - ŷ_n) ≤ 0 for every label: its Sceptic cannot gain.

    Args:
        against: a private Sceptic to answer and train, in place of the game's own.

    Reference: Nouretdinov and Lebedev (2013), Algorithm 2.
    """

    def __init__(self, against: AnnouncingSceptic | None = None) -> None:
        if against is not None and not hasattr(against, "announce"):
            raise TypeError(f"{type(against).__name__} announces no betting function to answer")
        self.against = against

    def forecast(self, round: Round) -> float:
        if self.against is not None:
            return legal_announcement(self.against.announce(round), round.number).answer()
        if round.betting is None:
            raise ValueError(
                f"Predictor has nothing to answer in round {round.number}, since Sceptic does not "
                "announce: use DefensivePredictor(against=KernelSceptic(...))"
            )
        return round.betting.answer()

    def observe(self, round: Round) -> None:
        if self.against is not None:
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
        self._count = 0
        self._mean = 0.0

    def forecast(self, round: Round) -> float:
        return self._mean

    def observe(self, round: Round) -> None:
        self._count += 1
        self._mean += (round.label - self._mean) / self._count


class LastLabelPredictor:
    """Forecasts the last label."""

    def __init__(self) -> None:
        self._label = 0.0

    def forecast(self, round: Round) -> float:
        return self._label

    def observe(self, round: Round) -> None:
        self._label = round.label
