"""What a tournament finds: each game's outcome, and each pairing's standing."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.dataframe import new_frame
from streamcp.experiments.reliability import Reliability

_MEANS = ("calibration_error", "regret", "coverage")  # A standing has the mean of each.


class Pairing(NamedTuple):
    nature: str
    predictor: str
    sceptic: str


@dataclass(frozen=True)
class GameOutcome:
    """One game, with labels on [-1, 1]. `curve` samples (round, capital).

    If a player raised an exception, `error` says which, and there are no figures.

    Attributes:
        loss: the mean of (y - ŷ)², or of the pinball loss in a game of a quantile.
        calibration_error: how far the mean residual is from 0, in ten bins of the forecast.
        regret: the loss less the least of any Predictor with the same Nature, Sceptic and seed.
        coverage: that of Predictor's own intervals, if it issues any.
        is_solvent: whether Sceptic could always have paid for its stake.
        shrink: whether a table's standardised features were shrunk; None for any other Nature.
    """

    pairing: Pairing
    seed: int
    n_rounds: int = 0
    loss: float | None = None
    capital: float | None = None
    curve: tuple[tuple[int, float], ...] = field(default=(), repr=False)
    error: str | None = None
    is_solvent: bool = False
    shrink: bool | None = None
    reliability: Reliability = field(default=Reliability(), repr=False)
    calibration_error: float | None = None
    regret: float | None = None
    coverage: float | None = None

    @property
    def log_growth(self) -> float | None:
        """ln(capital) a round, for a solvent Sceptic."""
        if self.is_solvent and self.capital:
            return math.log(self.capital) / self.n_rounds
        return None

    @property
    def brier(self) -> float | None:
        """The Brier score, if the labels have two values."""
        return self.reliability.brier

    def as_row(self) -> dict[str, Any]:
        names = ("seed", "n_rounds", "loss", "capital", "error", "log_growth", "brier", "shrink")
        return self.pairing._asdict() | {name: getattr(self, name) for name in (*names, *_MEANS)}


class Standing(NamedTuple):
    """A pairing's means and standard deviations over the seeds whose games ended.

    Attributes:
        median_capital: the one to go by where the capital compounds: a lucky seed rules the mean.
        log_growth: the mean of the games' own, if Sceptic was solvent in all.
        brier: the Brier score of all their rounds, if the labels have two values.
        calibration_error, regret, coverage: the means of the games' own.
    """

    nature: str
    predictor: str
    sceptic: str
    n_games: int
    loss: float | None
    loss_sd: float | None
    capital: float | None
    capital_sd: float | None
    error: str | None
    median_capital: float | None = None
    log_growth: float | None = None
    brier: float | None = None
    calibration_error: float | None = None
    regret: float | None = None
    coverage: float | None = None


class Spread(NamedTuple):
    """The capital after some of the rounds, over a pairing's games."""

    rounds: Floats
    least: Floats
    median: Floats
    greatest: Floats


@dataclass(frozen=True)
class Tournament:
    outcomes: tuple[GameOutcome, ...]
    quantile: float | None = None

    def by_pairing(self) -> dict[Pairing, list[GameOutcome]]:
        groups = defaultdict(list)
        for outcome in self.outcomes:
            groups[outcome.pairing].append(outcome)
        return dict(groups)

    def standings(self) -> list[Standing]:
        return [_standing(pairing, games) for pairing, games in self.by_pairing().items()]

    def spreads(self) -> dict[Pairing, Spread]:
        """The spread of the capital for each pairing that has a finished game.

        A game that ended early keeps its last capital.
        """
        spreads = {}
        for pairing, games in self.by_pairing().items():
            if curves := [np.transpose(game.curve) for game in games if game.curve]:
                rounds = np.unique(np.hstack(curves)[0])
                capitals = [np.interp(rounds, *curve) for curve in curves]
                spreads[pairing] = Spread(rounds, *np.quantile(capitals, [0, 0.5, 1], axis=0))
        return spreads

    def reliabilities(self) -> dict[Pairing, Reliability]:
        """The calibration, over all seeds, of each pairing whose labels have two values."""
        pooled = {pairing: _pooled(games) for pairing, games in self.by_pairing().items()}
        return {pairing: each for pairing, each in pooled.items() if each.is_binary}

    def to_frame(self, library: str | None = None, *, games: bool = False) -> Any:
        """A row for each standing, or with `games` for each game. `library` is as for a game."""
        rows = (
            [game.as_row() for game in self.outcomes]
            if games
            else [standing._asdict() for standing in self.standings()]
        )
        return new_frame({name: [row[name] for row in rows] for name in rows[0]}, library)

    def __repr__(self) -> str:
        n_failed = sum(game.error is not None for game in self.outcomes)
        failed = f", {n_failed:,} failed" if n_failed else ""
        return (
            f"<Tournament of {len(self.by_pairing()):,} pairings: "
            f"{len(self.outcomes):,} games{failed}>"
        )


def _standing(pairing: Pairing, games: list[GameOutcome]) -> Standing:
    losses = [game.loss for game in games if game.loss is not None]
    capitals = [game.capital for game in games if game.capital is not None]
    growths = [game.log_growth for game in games if game.log_growth is not None]
    error = next((f"seed {game.seed}: {game.error}" for game in games if game.error), None)
    figures = (*_mean_and_sd(losses), *_mean_and_sd(capitals))
    standing = Standing(*pairing, len(losses), *figures, error)
    if not capitals:
        return standing
    return standing._replace(
        median_capital=statistics.median(capitals),
        log_growth=statistics.mean(growths) if len(growths) == len(capitals) else None,
        brier=_pooled(games).brier,
        **{name: _mean_of(name, games) for name in _MEANS},
    )


def with_regrets(outcomes: Sequence[GameOutcome]) -> tuple[GameOutcome, ...]:
    """Give each finished game its regret against the best Predictor in the same place."""

    def place(game: GameOutcome) -> tuple[str, str, int]:
        return game.pairing.nature, game.pairing.sceptic, game.seed

    least: dict[tuple[str, str, int], float] = defaultdict(lambda: math.inf)
    for game in outcomes:
        if game.loss is not None:
            least[place(game)] = min(least[place(game)], game.loss)
    return tuple(
        game if game.loss is None else replace(game, regret=game.loss - least[place(game)])
        for game in outcomes
    )


def _mean_of(name: str, games: list[GameOutcome]) -> Any:
    values = [getattr(game, name) for game in games]
    return _mean_and_sd([value for value in values if value is not None])[0]


def _pooled(games: list[GameOutcome]) -> Reliability:
    """The games' calibration as one, leaving out those that failed or saw a single label."""
    readings = [game.reliability for game in games]
    return Reliability.pooled([each for each in readings if each.values is None or each.n_rounds])


def _mean_and_sd(values: list[float]) -> tuple[float | None, float | None]:
    mean = statistics.mean(values) if values else None
    return mean, statistics.stdev(values) if len(values) > 1 else None
