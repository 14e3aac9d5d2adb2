"""How a Sceptic is shown dict rows: our default one, or any that announces."""

import copy
import math
from typing import Any

import numpy as np

from streamcp._arrays import Floats, padded
from streamcp._compiled import direct, lean
from streamcp.data.cells import Cells
from streamcp.data.encoder import Encoder
from streamcp.data.scaler import Scaler, standardise, update_moments
from streamcp.game import AnnouncingSceptic, BettingFunction, KernelSceptic, PolynomialBet, Round
from streamcp.game.players import observers
from streamcp.game.referee import legal_announcement
from streamcp.online.parts import forecast
from streamcp.online.parts.forecast import SIGHT, Forecaster, learn_label, look

# What a seat needs back with the label: the vector that it bet on, and a note of its own.
Kept = tuple[Floats, Any]


class DefaultSeat:
    """The Newton Sceptic of `parts.forecast`, kept as wide as the rows that it has learned."""

    def __init__(self, *, memory: bool, seed: int) -> None:
        self.encoder = Encoder()
        self.forecaster = forecast.new_forecaster(memory=memory, seed=seed)
        self._seed = seed

    def announce(self, cells: Cells, n_rounds: int, capital: float) -> tuple[BettingFunction, Kept]:
        phi, sights = np.zeros(len(self.forecaster.fit.diagonal)), np.zeros(1, SIGHT)
        _announce(self.forecaster, self.encoder.encode(cells), phi, sights)
        return PolynomialBet(sights["betting"][0]), (phi, sights)

    def observe(self, cells: Cells, kept: Kept, ended: Round) -> None:
        phi, sights = kept
        self.encoder.learn(cells)
        self.make_room()
        phi = padded(phi, len(self.forecaster.fit.diagonal))
        _observe(self.forecaster, self.encoder.encode(cells), phi, sights, ended.label)

    def make_room(self) -> None:
        """Widen the forecaster to the encoder's columns."""
        if self.encoder.width > len(self.forecaster.relevance):
            # With up to an eighth to spare, since every widening copies the whole matrix.
            step = 1 << max(self.encoder.width.bit_length() - 4, 0)
            room = math.ceil(self.encoder.width / step) * step
            self.forecaster = forecast.widen_forecaster(self.forecaster, room, self._seed)

    def weights(self) -> list[tuple[str, float]]:
        names = forecast.term_names(self.encoder.names)
        return list(zip(names, self.forecaster.fit.weights[0].tolist(), strict=False))


class ScepticSeat:
    """A copy of the user's Sceptic. It sees the columns standardised and divided by √width.

    Our kernel Sceptics take objects that widen. Any other is shown objects as wide as the first
    row that was learned, as in a game, and columns past that width are added to earlier ones.
    """

    def __init__(self, sceptic: AnnouncingSceptic) -> None:
        if not callable(getattr(sceptic, "announce", None)):
            raise TypeError(f"{sceptic!r:.60} announces no betting function to answer")
        self.sceptic: Any = copy.deepcopy(sceptic)
        self.encoder, self._scaler = Encoder(), Scaler()
        self._first_width: int | None = None

    def announce(self, cells: Cells, n_rounds: int, capital: float) -> tuple[BettingFunction, Kept]:
        # Until the width is settled, a Sceptic must not be able to take its size from a query.
        sceptic = self.sceptic if self._first_width else copy.deepcopy(self.sceptic)
        scaled = self._scaler.scale(self.encoder.encode(cells), math.sqrt(self.encoder.width))
        x = self._fitted(scaled, self._first_width or max(len(cells), 1))
        round = Round(n_rounds + 1, x, capital)
        betting = legal_announcement(sceptic.announce(round), round.number)
        # Ours learn without it, and an open round that holds a function could not be saved.
        return betting, (x, None if isinstance(sceptic, KernelSceptic) else betting)

    def observe(self, cells: Cells, kept: Kept, ended: Round) -> None:
        width = self._first_width or max(len(cells), 1)
        x, betting = self._fitted(kept[0], width), kept[1]
        if self._first_width is None:
            self.sceptic.announce(Round(ended.number, x))  # What it will observe, it has announced.
        for observe in observers([self.sceptic]):
            observe(ended._replace(x=x, betting=betting))
        self._first_width = width
        self.encoder.learn(cells)
        self._scaler.learn(self.encoder.encode(cells))

    def play_many(self, objects: Floats, labels: Floats) -> tuple[Floats, Floats]:
        """The forecasts and stakes for encoded rows, as if each were learned in turn."""
        scaled = np.zeros((len(objects), max(self.encoder.width, self._first_width or 0)))
        _scale_in_turn(self._scaler.moments, objects, scaled)
        return self.sceptic.play_many(scaled, labels)

    def weights(self) -> list[tuple[str, float]]:
        values = getattr(self.sceptic, "weights", None)
        if values is None:
            return []
        if not isinstance(self.sceptic, KernelSceptic):
            return [(f"w{t + 1}", value) for t, value in enumerate(np.ravel(values).tolist())]
        # The Sceptic may be wider than the columns that are known, or not yet as wide.
        spare = [f"x{j + 1}" for j in range(self.encoder.width, self._first_width or 0)]
        names = self.sceptic.weight_names(self.encoder.names + spare)
        return list(zip(names, values.tolist(), strict=True))

    def _fitted(self, x: Floats, width: int) -> Floats:
        if len(x) < width:
            return padded(x, width)
        if len(x) == width or isinstance(self.sceptic, KernelSceptic):
            return x
        return np.bincount(np.arange(len(x)) % width, x).astype(np.float64)


@direct
def _announce(forecaster: Forecaster, x: Floats, phi: Floats, sights: np.ndarray) -> None:
    look(forecaster, x, phi, sights[0])


@direct
def _observe(
    forecaster: Forecaster, x: Floats, phi: Floats, sights: np.ndarray, label: float
) -> None:
    learn_label(forecaster, x, phi, sights[0], label, abs(label - sights[0]["forecast"]))


@lean
def _scale_in_turn(moments: np.ndarray, objects: Floats, out: Floats) -> None:
    for n in range(len(objects)):
        standardise(moments, objects[n], math.sqrt(len(moments)), out[n])
        update_moments(moments, objects[n])
