"""Protocol 1, one move at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.game import referee
from streamcp.game.betting import BettingFunction, sum_of_bets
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
from streamcp.game.sums import AnnouncingSum, ScepticSum, parts_of

_POSITIONS = {name: position for position, name in enumerate(Round._fields)}


class Game:
    """Asks each player for its move in turn, referees it, and keeps Sceptic's capital.

    A round is Nature's object, Sceptic's announcement if it makes one (Algorithm 2), Predictor's
    forecast, Sceptic's stake, Nature's label, and the settlement
    C_n = C_{n-1} + s_n (y_n - ŷ_n). The game holds the round in play and the figures of the
    last 10,000, so its memory is constant. It plays with the very objects that it is given.

    Args:
        quantile: a level τ, to forecast the label's τ-quantile instead of its mean. The settlement
            is then C_n = C_{n-1} + s_n (1{y_n > ŷ_n} - (1 - τ)), and a tie goes against the stake.

    Attributes:
        capital: Sceptic's capital after the last ended round.
        capitals: that of each Sceptic, if Sceptic is a sum of several.
        n_rounds: how many rounds have ended.
    """

    def __init__(
        self,
        nature: Nature,
        predictor: Predictor,
        sceptic: Sceptic | AnnouncingSceptic,
        *,
        capital: float = 1.0,
        quantile: float | None = None,
    ) -> None:
        self._announces = hasattr(sceptic, "announce")
        _require(nature, "Nature", "next_object", "label")
        _require(predictor, "Predictor", "forecast")
        _require(sceptic, "Sceptic", "announce" if self._announces else "stake")
        if not isfinite(capital):
            raise ValueError(f"the capital must be finite, not {capital}")
        self.nature = nature
        self.predictor = predictor
        self.sceptic: Any = sceptic
        self.capital = float(capital)
        self.capitals = sceptic.shares(self.capital) if isinstance(sceptic, ScepticSum) else ()
        self.quantile = referee.read_level(quantile, "quantile")
        self.n_rounds = 0
        self.has_intervals = callable(getattr(predictor, "prediction_interval", None))

        private = getattr(predictor, "against", None)
        self._answered: Any = (
            private if private is not None else sceptic if self._announces else None
        )
        owners = [predictor] * self.has_intervals + [sceptic, private]
        self._weighted: Any = next((each for each in owners if hasattr(each, "weights")), None)
        # A Sceptic that Predictor also keeps privately learns through Predictor, and only once.
        taught = set(map(id, parts_of(private)))
        untaught = [part for part in parts_of(sceptic) if id(part) not in taught]
        self._observers = observers([nature, predictor, *untaught])
        self._subscribers: list[Callable[[Event], object]] = []
        self._weights = self._read_weights()
        self._width: int | None = None
        self._round = Round(0, np.empty(0))
        self._moves: list[Any] = []
        self._bets_of_parts: list[BettingFunction] = []
        self._latest = LatestRounds(len(self.capitals), self.has_intervals)
        self._next_move: Callable[[Game], Event | None] = Game._show_object

    @classmethod
    def from_snapshot(
        cls, snapshot: Snapshot, nature: Nature, predictor: Predictor | None = None
    ) -> Game:
        """A new game that goes on from a snapshot, with a copy of its Sceptic."""
        predictor = DefensivePredictor() if predictor is None else predictor
        sceptic = snapshot.sceptic()
        game = cls(nature, predictor, sceptic, capital=snapshot.capital, quantile=snapshot.quantile)
        game.n_rounds = snapshot.n_rounds
        game._width = snapshot.width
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

        A sum of Sceptics adds `capital_1`, `capital_2`..., and intervals add `lower` and `upper`.

        Args:
            library: "pandas", "polars" or "pyarrow"; by default the first that is installed.
        """
        return self._latest.to_frame(library)

    def __repr__(self) -> str:
        players = (type(player).__name__ for player in (self.nature, self.predictor, self.sceptic))
        claim = "" if self.quantile is None else f" on the {self.quantile:g} quantile"
        standing = f"round {self.n_rounds:,}, capital {self.capital:.4g}"
        return f"<Game of {', '.join(players)}{claim}: {standing}>"

    def subscribe(self, subscriber: Callable[[Event], object]) -> None:
        """Have a function called with every event from now on."""
        self._subscribers.append(subscriber)

    def weight_names(self, columns: Sequence[str]) -> list[str]:
        """The names of the weights in the settlements, given those of the coordinates of x."""
        is_named = hasattr(self._weighted, "weight_names")
        return self._weighted.weight_names(columns) if is_named else []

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
        return Snapshot(self._answered, self.n_rounds, self.capital, self._width, self.quantile)

    def _show_object(self) -> ObjectMove | None:
        move = self.nature.next_object()
        if move is None:
            return None
        n = self.n_rounds + 1
        x = referee.legal_object(move, self._width, n)
        self._width = len(x)
        self._round = Round(n, x, self.capital, quantile=self.quantile, capitals=self.capitals)
        self._moves = list(self._round)
        self._next_move = Game._announce if self._announces else Game._forecast
        return ObjectMove(n, x)

    def _announce(self) -> Announcement:
        round = self._round
        if isinstance(self.sceptic, AnnouncingSum):
            self._bets_of_parts = self.sceptic.announce_each(round)
            move = sum_of_bets(self._bets_of_parts)
        else:
            move = self.sceptic.announce(round)
        betting = referee.legal_announcement(move, round.number)
        self._enter("betting", betting)
        self._next_move = Game._forecast
        return Announcement(round.number, betting)

    def _forecast(self) -> ForecastMove:
        round = self._round
        predictor: Any = self.predictor
        move = predictor.forecast(round)
        forecast = referee.legal_label(move, "Predictor", "forecast", round.number)
        if self.has_intervals:
            move = predictor.prediction_interval(round._replace(forecast=forecast))
            self._enter("interval", referee.legal_interval(move, round.number))
        self._enter("forecast", forecast)
        self._next_move = Game._stake
        return ForecastMove(round.number, forecast, self._round.interval)

    def _stake(self) -> StakeMove:
        round = self._round
        stakes: tuple[float, ...] = ()
        if round.betting is not None:
            move = round.betting(round.forecast)
            if round.capitals:
                stakes = tuple(bet(round.forecast) for bet in self._bets_of_parts)
        elif round.capitals:
            stakes = self.sceptic.stake_each(round)
            move = sum(stakes)
        else:
            move = self.sceptic.stake(round)
        stake = referee.legal_stake(move, round.capital, round.number)
        if stakes:
            self._enter("stakes", stakes)
        self._enter("stake", stake)
        self._next_move = Game._label
        return StakeMove(round.number, stake)

    def _label(self) -> LabelMove:
        round = self._round
        label = referee.legal_label(self.nature.label(round), "Nature", "label", round.number)
        self._enter("label", label)
        self._next_move = Game._settle
        return LabelMove(round.number, label)

    def _settle(self) -> Settlement:
        round = self._round
        residual = round.residual
        gain = round.stake * residual
        if round.capitals:
            accounts = zip(round.capitals, round.stakes, strict=True)
            self.capitals = tuple(capital + stake * residual for capital, stake in accounts)
            self._enter("capitals", self.capitals)
        self.capital = round.capital + gain
        self._enter("capital", self.capital)
        ended = self._round
        self.n_rounds = ended.number
        self._latest.enter(ended, gain)
        self._next_move = Game._show_object
        for observe in self._observers:
            observe(ended)
        previous = self._weights
        self._weights = self._read_weights()
        has_debts = ended.interval is not None and ended.interval.debts is not None
        debts = getattr(self.predictor, "debts", None) if has_debts else None
        return Settlement(ended.number, ended, self._weights, previous, debts)

    def _enter(self, name: str, move: Any) -> None:
        """Add a legal move to the round. `Round._replace` would take several times as long."""
        self._moves[_POSITIONS[name]] = move
        self._round = tuple.__new__(Round, self._moves)

    def _read_weights(self) -> Floats | None:
        weights = getattr(self._weighted, "weights", None)
        return referee.frozen(weights) if isinstance(weights, np.ndarray) else None


def _require(player: object, role: str, *methods: str) -> None:
    if isinstance(player, type):
        raise TypeError(f"a class cannot play {role}: give {player.__name__}(), an instance")
    for method in methods:
        if not callable(getattr(player, method, None)):
            raise TypeError(f"{type(player).__name__} cannot play {role}: it has no {method}()")
