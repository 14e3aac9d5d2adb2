"""The defensive forecast against any Sceptic that announces."""

import copy
import math
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, padded
from streamcp._numerics.compiling import compiled
from streamcp.data import Bounds
from streamcp.data.scaler import SCALER, standardise, track
from streamcp.forecasting.expert import Context
from streamcp.game import AnnouncingSceptic, BettingFunction, KernelSceptic, Round
from streamcp.game.players import gain
from streamcp.game.referee import legal_announcement, legal_stake


class Moves(NamedTuple):
    """A round up to the label, on [-1, 1]. Our own Sceptics learn without the betting function."""

    x: Floats
    forecast: float
    stake: float
    betting: BettingFunction | None = None

    def to_fields(self) -> Written:
        return {"x": self.x, "forecast": self.forecast, "stake": self.stake}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Moves":
        x = fields.array("x", None)
        return cls(x, fields.get("forecast", float), fields.get("stake", float))


class ScepticExpert:
    """Plays Algorithm 2 with a copy of a Sceptic, which sees the columns standardised, over √width.

    Our kernel Sceptics take objects that widen. Any other is shown objects as wide as the first
    row that was learned, as in a game, and columns past that width are added to earlier ones.

    Attributes:
        capital: Sceptic's, from 1.
    """

    def __init__(self, sceptic: AnnouncingSceptic, bounds: Bounds) -> None:
        if not callable(getattr(sceptic, "announce", None)):
            raise TypeError(f"{sceptic!r:.60} announces no betting function to answer")
        self.sceptic: Any = copy.deepcopy(sceptic)
        self.capital = 1.0
        self._bounds = bounds
        self._n_rounds = 0
        self._scalers = np.zeros(0, SCALER)
        self._first_width: int | None = None

    def announce(self, context: Context) -> tuple[BettingFunction, Floats]:
        """The betting function, and the object that it is for."""
        # Until the width is settled, a Sceptic must not be able to take its size from a query.
        sceptic = self.sceptic if self._first_width else copy.deepcopy(self.sceptic)
        scaled = np.zeros(len(self._scalers))
        _scale(self._scalers, context.features, scaled)
        round = Round(self._n_rounds + 1, self._fitted(scaled, context), self.capital)
        return legal_announcement(sceptic.announce(round), round.number), round.x

    def predict(self, context: Context) -> tuple[float, Moves]:
        betting, x = self.announce(context)
        forecast = betting.answer()
        stake = legal_stake(betting(forecast), self.capital, self._n_rounds + 1)
        kept = None if isinstance(self.sceptic, KernelSceptic) else betting
        return self._bounds.from_unit(forecast), Moves(x, forecast, stake, kept)

    def update(self, context: Context, moves: Moves, label: float) -> None:
        """Settle the round. Only a kernel Sceptic can tell one positive weight from another."""
        x = self._fitted(moves.x, context)
        unit = self._bounds.to_unit(label)
        number = self._n_rounds
        capital = self.capital + gain(moves.stake, moves.forecast, unit)
        if context.weight:
            ended = Round(number + 1, x, capital, moves.betting, moves.forecast, moves.stake, unit)
            self._teach(ended, context.weight)
            self._first_width = self._first_width or max(len(context.cells), 1)
        self.capital = capital
        self._n_rounds = number + 1

    def widen(self, width: int) -> None:
        self._scalers = padded(self._scalers, width)

    def track(self, features: Floats) -> None:
        """Update the columns' scales with a row that was learned."""
        _track(self._scalers, features)

    def play_many(self, objects: Floats, labels: Floats) -> None:
        """Forecast, learn and track each encoded row in turn. Only for kernel Sceptics."""
        scaled = np.zeros((len(objects), max(len(self._scalers), self._first_width or 0)))
        _scale_in_turn(self._scalers, objects, scaled)
        labels = self._bounds.to_unit(labels)
        forecasts, stakes = self.sceptic.play_many(scaled, labels)
        # Summed in order, as the rounds would.
        self.capital = np.cumsum(np.append(self.capital, gain(stakes, forecasts, labels)))[
            -1
        ].item()
        self._n_rounds += len(labels)

    def weights(self, columns: list[str]) -> list[tuple[str, float]]:
        values = getattr(self.sceptic, "weights", None)
        if values is None:
            return []
        if not isinstance(self.sceptic, KernelSceptic):
            return [(f"w{t + 1}", value) for t, value in enumerate(np.ravel(values).tolist())]
        # The Sceptic may be wider than the columns that are known, or not yet as wide.
        spare = [f"x{j + 1}" for j in range(len(columns), self._first_width or 0)]
        return list(zip(self.sceptic.weight_names(columns + spare), values.tolist(), strict=True))

    def to_fields(self) -> Written:
        return {
            "sceptic": self.sceptic,
            "bounds": self._bounds,
            "capital": self.capital,
            "n_rounds": self._n_rounds,
            "scalers": record_fields(self._scalers),
            "first_width": self._first_width,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        expert = cls(fields["sceptic"], fields.get("bounds", Bounds))
        expert.capital, expert._n_rounds = fields.get("capital", float), fields.count("n_rounds")
        expert._scalers = fields.records("scalers", SCALER)
        expert._first_width = fields.optional("first_width", int)
        return expert

    def _teach(self, ended: Round, weight: float) -> None:
        if self._first_width is None:
            self.sceptic.announce(Round(ended.number, ended.x))  # What it observes, it announced.
        if getattr(type(self.sceptic), "observe", None) is KernelSceptic.observe:
            self.sceptic.observe(ended, weight)
        elif hasattr(self.sceptic, "observe"):
            self.sceptic.observe(ended)

    def _fitted(self, x: Floats, context: Context) -> Floats:
        width = self._first_width or max(len(context.cells), 1)
        if len(x) < width:
            return padded(x, width)
        if len(x) == width or isinstance(self.sceptic, KernelSceptic):
            return x
        return np.bincount(np.arange(len(x)) % width, x).astype(np.float64)


@compiled
def _scale(scalers: np.ndarray, x: Floats, out: Floats) -> None:
    for j in range(min(len(x), len(scalers))):
        out[j] = standardise(scalers[j], x[j]) / math.sqrt(len(scalers))


@compiled
def _track(scalers: np.ndarray, x: Floats) -> None:
    for j in range(min(len(x), len(scalers))):
        track(scalers[j], x[j])


@compiled
def _scale_in_turn(scalers: np.ndarray, objects: Floats, out: Floats) -> None:
    for n in range(len(objects)):
        _scale(scalers, objects[n], out[n])
        _track(scalers, objects[n])
