"""Ended rounds, for notebooks: the latest of a game, and the list that `Game.play` returns."""

from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.dataframe import new_frame
from streamcp.game.players import Round

MAX_ROUNDS = 10_000


class LatestRounds:
    """The figures of the latest MAX_ROUNDS rounds, in a ring."""

    def __init__(self, n_parts: int, has_interval: bool) -> None:
        self._names = _names(n_parts, has_interval)
        self._rows = np.zeros((MAX_ROUNDS, len(self._names)))
        self._n_entries = 0

    def enter(self, round: Round, gain: float) -> None:
        self._rows[self._n_entries % len(self._rows)] = _figures(round, gain)
        self._n_entries += 1

    def to_frame(self, library: str | None) -> Any:
        entries = np.arange(max(self._n_entries - len(self._rows), 0), self._n_entries)
        return new_frame(_columns(self._names, self._rows[entries % len(self._rows)]), library)


class Rounds(list[Round]):
    """A list of ended rounds."""

    def to_frame(self, library: str | None = None) -> Any:
        """As `Game.to_frame`, for all of these rounds, and with the objects as `x1`, `x2`..."""
        first = self[0] if self else Round(0, np.empty(0))
        names = _names(len(first.capitals), first.interval is not None)
        figures = np.reshape([_figures(round, round.gain) for round in self], (-1, len(names)))
        features = enumerate(np.transpose([round.x for round in self]), start=1)
        objects = {f"x{j}": values for j, values in features}
        return new_frame(_columns(names, figures) | objects, library)

    def __repr__(self) -> str:
        if len(self) < 2:
            return super().__repr__()
        first = self[0]
        last = self[-1]
        return f"<Rounds {first.number:,} to {last.number:,}: capital {last.capital:.4g}>"


def _names(n_parts: int, has_interval: bool) -> list[str]:
    names = ["round", "forecast", "stake", "label", "gain", "capital"]
    names += [f"capital_{number}" for number in range(1, n_parts + 1)]
    return [*names, "lower", "upper"] if has_interval else names


def _figures(round: Round, gain: float) -> tuple[float, ...]:
    moves = round.number, round.forecast, round.stake, round.label, gain, round.capital
    ends = () if round.interval is None else round.interval[:2]
    return moves + round.capitals + ends


def _columns(names: list[str], figures: Floats) -> dict[str, Any]:
    columns = dict(zip(names, figures.T.copy(), strict=True))
    return columns | {"round": columns["round"].astype(np.int64)}
