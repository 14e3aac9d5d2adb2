"""Numbers as people read them."""

import math
from collections.abc import Iterable, Sequence

from streamcp._text import printable
from streamcp.data.bounds import Bounds, Labels

DEBT = "A capital below 0 is a debt: Sceptic has lost more than it had, and bets on credit."
SCORE_FORMULAS = {
    "stake": "|S(y)|",
    "change": "|S(y) - S(ŷ)|",
    "residual": "|y - ŷ|",
    "above": "max(y - ŷ, 0)",
    "below": "max(ŷ - y, 0)",
}
MAX_STAGES_LISTED = 8


def amount(value: float, *, signed: bool = False) -> str:
    """A stake, a capital, a score or a weight, to about three digits. Rounding noise is 0."""
    if abs(value) < 1e-9:
        return "0"
    return format(value, "+" * signed + (".0f" if 100 <= abs(value) < 1e6 else ".3g"))


def distance(size: float, bounds: Bounds) -> str:
    """A length on the scale of [-1, 1], in the user's units."""
    return _to_resolution(size * bounds.half_width, bounds)


def label(value: float, bounds: Bounds) -> str:
    """A label in [-1, 1], in the user's units."""
    return _to_resolution(bounds.from_unit(value), bounds)


def named_label(value: float, bounds: Bounds, stages: Sequence[str]) -> str:
    """The label, and its name if it is one of these evenly spaced stages."""
    position = (value + 1) / 2 * (len(stages) - 1)
    is_stage = stages and abs(position - round(position)) < 1e-6 and abs(value) <= 1
    return label(value, bounds) + (f" ({printable(stages[round(position)])})" if is_stage else "")


def stage_key(stages: Sequence[str], bounds: Bounds) -> str:
    """What the numbers stand for. Of many stages, only the ends and the middle."""
    last = len(stages) - 1
    shown = range(len(stages)) if len(stages) <= MAX_STAGES_LISTED else (0, last // 2, last)
    numbers = (bounds.from_unit(2 * n / max(last, 1) - 1) for n in shown)
    return ", ".join(
        f"{x:z.4g} ({printable(stages[n])})" for n, x in zip(shown, numbers, strict=True)
    )


def scaling(shrink: bool) -> str:
    """How a table's features were scaled, and how to get the other scale."""
    if shrink:
        return "standardised and shrunk by √(their number); see --no-shrink"
    return "standardised, not shrunk by √(their number); see --shrink"


def label_set(intervals: Iterable[tuple[float, float]], bounds: Bounds) -> str:
    pieces = (f"{label(low, bounds)} to {label(high, bounds)}" for low, high in intervals)
    return ", ".join(pieces) or "empty"


def claim(quantile: float | None) -> str:
    """What an honest forecast is, of its label."""
    return "expected value" if quantile is None else f"{quantile:.15g} quantile"


def baseline_name(quantile: float | None) -> str:
    return "running mean" if quantile is None else "running quantile"


def error_of(loss: Labels, quantile: float | None) -> Labels:
    """A mean loss as a distance: the root of a squared error, or a pinball loss as it is."""
    return loss**0.5 if quantile is None else loss


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _to_resolution(value: float, bounds: Bounds) -> str:
    """The value, with enough decimals to show a hundredth of the range."""
    decimals = max(3 - math.ceil(math.log10(bounds.high - bounds.low)), 0)
    return f"{value:z.{decimals}f}"
