"""Ended rounds, for notebooks: the latest of a game, and the list that `Game.play` returns."""

from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.dataframe import new_frame
from streamcp.game.players import Round, gain

MAX_ROUNDS = 10_000
_N_FIGURES = 5


class LatestRounds:
    """The figures of the latest MAX_ROUNDS rounds, in a ring."""

    def __init__(self) -> None:
        self._rows = np.zeros((MAX_ROUNDS, _N_FIGURES))
        self._n_entries = 0

    def enter(self, round: Round) -> None:
        self._rows[self._n_entries % len(self._rows)] = _figures(round)
        self._n_entries += 1

    def to_frame(self, library: str | None) -> Any:
        entries = np.arange(max(self._n_entries - len(self._rows), 0), self._n_entries)
        return new_frame(_columns(self._rows[entries % len(self._rows)]), library)


class Rounds(list[Round]):
    """A list of ended rounds."""

    def to_frame(self, library: str | None = None) -> Any:
        """As `Game.to_frame`, for all of these rounds, and with the objects as `x1`, `x2`..."""
        figures = np.reshape([_figures(round) for round in self], (-1, _N_FIGURES))
        features = enumerate(np.transpose([round.x for round in self]), start=1)
        return new_frame(_columns(figures) | {f"x{j}": values for j, values in features}, library)

    def __repr__(self) -> str:
        if len(self) < 2:
            return super().__repr__()
        first, last = self[0], self[-1]
        return f"<Rounds {first.number:,} to {last.number:,}: capital {last.capital:.4g}>"


def _figures(round: Round) -> tuple[float, ...]:
    return round.number, round.forecast, round.stake, round.label, round.capital


def _columns(figures: Floats) -> dict[str, Any]:
    number, forecast, stake, label, capital = figures.T.copy()
    return {
        "round": number.astype(np.int64),
        "forecast": forecast,
        "stake": stake,
        "label": label,
        "gain": gain(stake, forecast, label),
        "capital": capital,
    }
