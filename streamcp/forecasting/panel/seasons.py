"""The cycles in which to look for a pattern, given how often a series has a row."""

from streamcp._numerics.compiling import inlined
from streamcp.data.times import DAY, HOUR, WEEK, YEAR


@inlined
def seasons_of(step: float) -> tuple[float, float]:
    """The short season and the long one, in seconds. Where no cycle fits, the step stands in."""
    if step < 300:
        return HOUR, DAY
    if 0.9 * step <= DAY:
        return DAY, WEEK
    if 0.9 * step <= WEEK:
        return WEEK, YEAR
    return step, YEAR if 0.9 * step <= YEAR else step
