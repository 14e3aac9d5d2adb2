"""Non-conformity scores: how strange the label y is, given the betting function S.

A score is a function of (S, y). It is called both with one betting function and with those of
many objects, where y has a row for each object and `S.answer()` is a column of forecasts.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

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


def above(betting: Any, y: Any) -> Any:
    """max(y - ŷ, 0). Its set is every label up to a limit, which suits a high quantile."""
    return np.maximum(y - betting.answer(), 0.0)


def below(betting: Any, y: Any) -> Any:
    """max(ŷ - y, 0). Its set is every label from a limit up, which suits a low quantile."""
    return np.maximum(betting.answer() - y, 0.0)


SCORES: dict[str, Score] = {"stake": stake, "change": change, "residual": residual}
ONE_SIDED: dict[str, Score] = {"above": above, "below": below}


def find_score(score: str | Score) -> Score:
    """The score with this name; a function stands for itself."""
    if callable(score):
        return score
    named = SCORES | ONE_SIDED
    if score not in named:
        raise ValueError(f"a score is one of {', '.join(named)}, or a function, not {score!r}")
    return named[score]
