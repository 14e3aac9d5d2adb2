"""Numbers as people read them."""

import math
from collections.abc import Iterable

from streamcp.data import Bounds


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


def label_set(intervals: Iterable[tuple[float, float]], bounds: Bounds) -> str:
    pieces = (f"{label(low, bounds)} to {label(high, bounds)}" for low, high in intervals)
    return ", ".join(pieces) or "empty"


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _to_resolution(value: float, bounds: Bounds) -> str:
    """With the decimals that tell a hundredth of the range."""
    decimals = max(3 - math.ceil(math.log10(bounds.high - bounds.low)), 0)
    return f"{value:z.{decimals}f}"
