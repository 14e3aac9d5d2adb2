"""Non-conformity scores: how strange the label y is, given the betting function S.

A score is a function of (S, y). It is called both with one betting function and with those of
many objects, where y has a row for each object and `S.answer()` is a column of forecasts.
"""

from collections.abc import Callable
from typing import Any

Score = Callable[[Any, Any], Any]


def stake(betting: Any, y: Any) -> Any:
    """|S(y)|, the score of Algorithm 2. Where S has no root, its set may be empty."""
    return abs(betting(y))


def change(betting: Any, y: Any) -> Any:
    """|S(y) - S(ŷ)|, the score in the paper's prose. Its set always holds the forecast."""
    return abs(betting(y) - betting(betting.answer()))


def residual(betting: Any, y: Any) -> Any:
    """|y - ŷ|, the usual score for regression."""
    return abs(y - betting.answer())


SCORES: dict[str, Score] = {"stake": stake, "change": change, "residual": residual}


def find_score(score: str | Score) -> Score:
    """The score with this name; a function stands for itself."""
    if callable(score):
        return score
    if score not in SCORES:
        raise ValueError(f"a score is one of {', '.join(SCORES)}, or a function, not {score!r}")
    return SCORES[score]
