"""Protocol 1, one move at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import inf, isfinite
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.game import referee
from streamcp.game.ended_rounds import LatestRounds, Rounds
from streamcp.game.events import (
    Announcement,
    Event,
    ForecastMove,
    LabelMove,
    ObjectMove,
    Settlement,
    StakeMove,
)
from streamcp.game.players import AnnouncingSceptic, Nature, Predictor, Round, Sceptic, observers
from streamcp.game.predictors import DefensivePredictor
from streamcp.game.snapshot import Snapshot


class Game:
    """Asks each player for its move in turn, referees it, and keeps Sceptic's capital.

    A round is Nature's object, Sceptic's announcement if it makes one (Algorithm 2), Predictor's
    forecast, Sceptic's stake, Nature's label, and the settlement
    C_n = C_{n-1} + s_n (y_n - ŷ_n). The game holds the round in play and the figures of the
    last 10,000, so its memory is constant. It plays with the very objects that it is given.

    Attributes:
        capital: Sceptic's capital after the last ended round.
        n_rounds: how many rounds have ended.
    """

    def __init__(
        self,
        nature: Nature,
        predictor: Predictor,
        sceptic: Sceptic | AnnouncingSceptic,
        *,
        capital: float = 1.0,
    ) -> None:
        self._announces = hasattr(sceptic, "announce")
        _require(nature, "Nature", "next_object", "label")
        _require(predictor, "Predictor", "forecast")
        _require(sceptic, "Sceptic", "announce" if self._announces else "stake")
        if not isfinite(capital):
            raise ValueError(f"the capital must be finite, not {capital}")
        self.nature, self.predictor = nature, predictor
        self.sceptic: Any = sceptic
        self.capital = float(capital)
        self.n_rounds = 0

        private = getattr(predictor, "against", None)
        self._answered: Any = (
            private if private is not None else sceptic if self._announces else None
        )
        self._weighted = sceptic if hasattr(sceptic, "weights") else private
        # A Sceptic that Predictor also keeps privately learns through Predictor, and only once.
        self._observers = observers([nature, predictor, None if sceptic is private else sceptic])
        self._subscribers: list[Callable[[Event], object]] = []
        self._weights = self._read_weights()
        self._width: int | None = None
        self._round, self._latest = Round(0, np.empty(0)), LatestRounds()
        self._next_move: Callable[[Game], Event | None] = Game._show_object

    @classmethod
    def from_snapshot(
        cls, snapshot: Snapshot, nature: Nature, predictor: Predictor | None = None
    ) -> Game:
        """A new game that goes on from a snapshot, with a copy of its Sceptic."""
        predictor = DefensivePredictor() if predictor is None else predictor
        game = cls(nature, predictor, snapshot.sceptic(), capital=snapshot.capital)
        game.n_rounds, game._width = snapshot.n_rounds, snapshot.width
        return game

    def step(self) -> Event | None:
        """Make exactly one move and return its event, or None if Nature has run out."""
        event = self._next_move(self)
        if event is not None:
            for subscriber in self._subscribers:
                subscriber(event)
        return event

    def __iter__(self) -> Iterator[Event]:
        """The events of the moves to come, each made when it is asked for."""
        while (event := self.step()) is not None:
            yield event

    def rounds(self, n: int | None = None) -> Iterator[Round]:
        """Each round as it ends, until n more have ended or Nature runs out."""
        if n is not None and n < 0:
            raise ValueError(f"the number of rounds must not be negative, but is {n}")
        last = inf if n is None else self.n_rounds + n
        while self.n_rounds < last and (event := self.step()) is not None:
            if type(event) is Settlement:
                yield event.round

    def play(self, n: int | None = None) -> Rounds:
        """The list of `rounds(n)`."""
        return Rounds(self.rounds(n))

    def to_frame(self, library: str | None = None) -> Any:
        """The last 10,000 rounds: `round`, `forecast`, `stake`, `label`, `gain` and `capital`.

        Args:
            library: "pandas", "polars" or "pyarrow"; by default the first that is installed.
        """
        return self._latest.to_frame(library)

    def __repr__(self) -> str:
        players = (type(player).__name__ for player in (self.nature, self.predictor, self.sceptic))
        return (
            f"<Game of {', '.join(players)}: round {self.n_rounds:,}, capital {self.capital:.4g}>"
        )

    def subscribe(self, subscriber: Callable[[Event], object]) -> None:
        """Have a function called with every event from now on."""
        self._subscribers.append(subscriber)

    @property
    def can_snapshot(self) -> bool:
        return self._answered is not None

    def snapshot(self) -> Snapshot:
        """A frozen copy of the Sceptic that Predictor answers, else of the one that announces."""
        if self._answered is None:
            raise ValueError(
                "a snapshot needs a betting function: a Sceptic that announces one, "
                "or DefensivePredictor(against=...)"
            )
        return Snapshot(self._answered, self.n_rounds, self.capital, self._width)

    def _show_object(self) -> ObjectMove | None:
        move = self.nature.next_object()
        if move is None:
            return None
        n = self.n_rounds + 1
        x = referee.legal_object(move, self._width, n)
        self._width, self._round = len(x), Round(n, x, self.capital)
        self._next_move = Game._announce if self._announces else Game._forecast
        return ObjectMove(n, x)

    def _announce(self) -> Announcement:
        round = self._round
        betting = referee.legal_announcement(self.sceptic.announce(round), round.number)
        self._round, self._next_move = round._replace(betting=betting), Game._forecast
        return Announcement(round.number, betting)

    def _forecast(self) -> ForecastMove:
        round = self._round
        move = self.predictor.forecast(round)
        forecast = referee.legal_label(move, "Predictor", "forecast", round.number)
        self._round, self._next_move = round._replace(forecast=forecast), Game._stake
        return ForecastMove(round.number, forecast)

    def _stake(self) -> StakeMove:
        round = self._round
        move = self.sceptic.stake(round) if round.betting is None else round.betting(round.forecast)
        stake = referee.legal_stake(move, round.capital, round.number)
        self._round, self._next_move = round._replace(stake=stake), Game._label
        return StakeMove(round.number, stake)

    def _label(self) -> LabelMove:
        round = self._round
        label = referee.legal_label(self.nature.label(round), "Nature", "label", round.number)
        self._round, self._next_move = round._replace(label=label), Game._settle
        return LabelMove(round.number, label)

    def _settle(self) -> Settlement:
        ended = self._round._replace(capital=self._round.capital + self._round.gain)
        self.n_rounds, self.capital = ended.number, ended.capital
        self._latest.enter(ended)
        self._next_move = Game._show_object
        for observe in self._observers:
            observe(ended)
        previous, self._weights = self._weights, self._read_weights()
        return Settlement(ended.number, ended, self._weights, previous)

    def _read_weights(self) -> Floats | None:
        weights = getattr(self._weighted, "weights", None)
        return referee.frozen(weights) if isinstance(weights, np.ndarray) else None


def _require(player: object, role: str, *methods: str) -> None:
    if isinstance(player, type):
        raise TypeError(f"a class cannot play {role}: give {player.__name__}(), an instance")
    for method in methods:
        if not callable(getattr(player, method, None)):
            raise TypeError(f"{type(player).__name__} cannot play {role}: it has no {method}()")
