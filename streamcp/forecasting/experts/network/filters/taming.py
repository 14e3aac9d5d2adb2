"""Keeping a lone wild label out of the filters, while one that is borne out goes in whole."""

import math
from typing import Any

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters import layout as at
from streamcp.forecasting.experts.network.filters.cycles import cycle_before

N_FIRST = 10  # The range starts from so many steps.
REACH = 2.5  # A lone label counts up to so many times the series' range beyond that range.


@inlined
def start_range(values: Floats, state: Any) -> None:
    """From the second least to the second greatest of the first values, if there are enough.

    Only a label beyond that range can be cut back, so an ordinary start is left as it is.
    """
    least = state.least = math.inf
    greatest = state.greatest = -math.inf
    n = 0
    for step in range(min(len(values), N_FIRST)):
        value = values[step]
        if not math.isnan(value):
            state.least = min(state.least, max(least, value))
            state.greatest = max(state.greatest, min(greatest, value))
            least = min(least, value)
            greatest = max(greatest, value)
            n += 1
    if n < 6:
        state.least = least
        state.greatest = greatest


@inlined
def tamed(now: int, seasons: Floats, first_day: float, values: Floats, state: Any) -> float:
    """The value, cut back towards the series' range unless the last step or cycle bears it out."""
    value = values[now]
    reach = REACH * max(state.greatest - state.least, 0.1 * abs(state.greatest)) or math.inf
    least = state.least - reach
    greatest = state.greatest + reach
    if not least <= value <= greatest:
        for j in range(-1, at.N_SEASONS):
            before = now - int(state.age) if j < 0 else cycle_before(now, seasons[j], first_day)
            if 0 <= before < now and not math.isnan(values[before]):
                least = min(least, values[before] - 0.5 * abs(values[before] - state.least))
                greatest = max(
                    greatest, values[before] + 0.5 * abs(values[before] - state.greatest)
                )
        value = min(max(value, least), greatest)
    state.least = min(state.least, value)
    state.greatest = max(state.greatest, value)
    return value
