"""What forecasts claim to be: a mean, a quantile or an interval. Each has its own Sceptics."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from streamcp.game.referee import read_level

Levels = float | tuple[float, ...] | None
MAX_LEVELS = 200


class Claim(NamedTuple):
    """A claim, and the column of the forecasts that makes it. An interval has the next one too."""

    kind: Literal["mean", "quantile", "interval"]
    level: float | None = None
    column: int = 0

    def __str__(self) -> str:
        if self.level is None:
            return "the mean"
        if self.kind == "quantile":
            return f"the {self.level:g} quantile"
        return f"the {100 * self.level:g}% interval"


def claims_of(quantile: Levels, interval: float | None) -> list[Claim]:
    """The quantiles in the order of their columns, then the interval; or else the mean."""
    claims = [Claim("quantile", level, j) for j, level in enumerate(each_level(quantile))]
    if interval is not None:
        claims.append(Claim("interval", interval, len(claims)))
    return claims or [Claim("mean")]


def each_level(quantile: Levels) -> tuple[float, ...]:
    return () if quantile is None else quantile if isinstance(quantile, tuple) else (quantile,)


def read_levels(quantile: Any) -> Levels:
    if isinstance(quantile, str) or not isinstance(quantile, Iterable):
        return read_level(quantile, "quantile")
    levels = tuple(read_level(level, "quantile") or 0.0 for level in quantile)
    if not (0 < len(set(levels)) == len(levels) <= MAX_LEVELS and all(levels)):
        raise ValueError(f"give 1 to {MAX_LEVELS} different quantiles, not {quantile!r:.60}")
    return levels


def level_named(name: object) -> float | None:
    """The level of a column that is named as our quantiles are.

    >>> level_named("q0.9"), level_named("q3")
    (0.9, None)
    """
    match = re.fullmatch(r"q(0\.\d*[1-9]\d*|[1-9](\.\d+)?e-\d\d)", str(name))
    return float(match[1]) if match else None
