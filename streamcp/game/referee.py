"""Which moves are legal. Each check returns the move in the form that the game keeps."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import as_typed
from streamcp.game.betting import BettingFunction, CurveBet
from streamcp.game.players import IssuedInterval


class IllegalMove(ValueError):
    """A player broke the protocol. The game is as it was before the move."""

    def __init__(self, player: str, round: int, reason: str) -> None:
        super().__init__(player, round, reason)
        self.player = player
        self.round = round
        self.reason = reason

    def __str__(self) -> str:
        return f"illegal move by {self.player} in round {self.round}: {self.reason}"


def legal_object(move: Any, width: int | None, round: int) -> Floats:
    """A read-only copy of a finite vector of the game's width."""
    try:
        x = np.asarray(move, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise IllegalMove("Nature", round, f"the object {move!r:.60} is not numeric") from None
    if x.ndim != 1:
        raise IllegalMove("Nature", round, f"the object has shape {x.shape}, but must be a vector")
    if width is not None and len(x) != width:
        raise IllegalMove("Nature", round, f"the object's width is {len(x)}, but must be {width}")
    if np.count_nonzero(np.isfinite(x)) < len(x):  # It is quicker than `all`.
        raise IllegalMove("Nature", round, "the object holds a value that is not finite")
    return frozen(x)


def frozen(vector: Floats) -> Floats:
    """A copy that lives in bytes, so that no player can make it writable again."""
    return np.frombuffer(vector.tobytes(), vector.dtype)


def legal_label(move: Any, player: str, what: str, round: int) -> float:
    """A forecast or a label: a number in [-1, 1]."""
    value = _as_number(move)
    if not -1.0 <= value <= 1.0:
        reason = f"the {what} must be a number in [-1, 1], not {_shown(move)}"
        raise IllegalMove(player, round, reason)
    return value


def legal_interval(move: Any, round: int) -> IssuedInterval:
    """An interval: two numbers in [-1, 1], the lower one first."""
    try:
        interval = move if isinstance(move, IssuedInterval) else IssuedInterval(*move)
    except TypeError:
        raise IllegalMove("Predictor", round, f"the interval {move!r:.60} is no pair") from None
    lower, upper = (legal_label(end, "Predictor", "interval's end", round) for end in interval[:2])
    if lower > upper:
        raise IllegalMove("Predictor", round, f"the interval's ends, {lower} and {upper}, cross")
    return interval._replace(lower=lower, upper=upper)


def read_level(level: Any, name: str) -> float | None:
    """The level of a quantile or an interval, as a float strictly between 0 and 1; or None."""
    if level is None:
        return None
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"the {name} is a level between 0 and 1, not {level!r:.60}")
    return as_typed(level)


def legal_stake(move: Any, capital: float, round: int) -> float:
    """A number small enough that the capital stays finite, whatever the label."""
    value = _as_number(move)
    if not abs(capital) + 2 * abs(value) < math.inf:
        reason = f"the stake must be a number that keeps the capital finite, not {_shown(move)}"
        raise IllegalMove("Sceptic", round, reason)
    return value


def legal_announcement(move: Any, round: int) -> BettingFunction:
    """A betting function. A plain function is wrapped so that each of its values is checked."""
    if isinstance(move, BettingFunction):
        betting = move
    elif callable(move):
        betting = CurveBet(partial(_legal_stakes, move, round))
    else:
        raise IllegalMove("Sceptic", round, f"the announcement {move!r:.60} is not a function")
    legal_stake(betting(1.0), 0.0, round)
    return betting


def _legal_stakes(function: Callable[[float], float], round: int, labels: Floats) -> Floats:
    return np.array([legal_stake(function(y), 0.0, round) for y in labels.tolist()])


def _shown(move: Any) -> str:
    """The move as a message shows it. Text keeps its quotes, or '0.5' would look legal."""
    return f"{move!r:.60}" if isinstance(move, str) else f"{move!s:.60}"


def _as_number(move: Any) -> float:
    if isinstance(move, float):
        return float(move)
    try:
        return math.nan if isinstance(move, str | bytes) or np.ndim(move) else float(move)
    except (TypeError, ValueError, OverflowError):
        return math.nan
