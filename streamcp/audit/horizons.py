"""A record with several horizons as several audits, each at its own lag.

The farthest horizon's lag would be valid for all, but would waste the evidence of the near ones.
The significance is split evenly among the audits, which is valid however they depend on each other.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from streamcp.conformal.calibration import exact_level


class Lead(NamedTuple):
    """A forecast's time, and what a table says of how far ahead it was made.

    Attributes:
        origin: the last time whose labels were known.
        horizon: its name. If there is no origin, it counts steps from one time to the next.
    """

    time: float
    origin: float | None = None
    horizon: float | str | None = None


def horizons_and_lags(leads: Iterable[Lead]) -> tuple[dict[Lead, Hashable], dict[Hashable, int]]:
    """The horizon of each lead, and the lag of each horizon.

    That is the most of its own times that lie between the origin and the time of one forecast.

    >>> horizons_and_lags(Lead(time, horizon=h) for time in range(9) for h in (1, 3))[1]
    {1: 0, 3: 2}
    """
    leads = set(leads)
    times = sorted({lead.time for lead in leads})
    # Where the nearest horizon is 0 or less, it is still one that was not known.
    counted = [float(lead.horizon or 0) for lead in leads if lead.origin is None]
    shift = max(1 - min(counted, default=1), 0)
    horizons: dict[Lead, Hashable] = {}
    spans: defaultdict[Hashable, list[tuple[float, float]]] = defaultdict(list)
    for lead in leads:
        place = bisect_left(times, lead.time)
        origin = lead.origin
        if origin is None:
            last_known = place - math.ceil(float(lead.horizon or 0) + shift)
            origin = times[last_known] if last_known >= 0 else -math.inf
        n_steps = max(place + 1 - bisect_right(times, origin), 1)
        horizons[lead] = n_steps if lead.horizon is None else lead.horizon
        spans[horizons[lead]].append((origin, lead.time))
    names = sorted(spans, key=lambda name: (isinstance(name, str), name))
    return horizons, {name: _lag(spans[name]) for name in names}


def level_of_each(confidence_level: float, n_audits: int) -> float:
    return float(1 - (1 - exact_level(confidence_level)) / n_audits)


def joint_p_value(p_values: Sequence[float]) -> float:
    """That of the hypothesis that all horizons are honest, by Bonferroni's rule."""
    return min(len(p_values) * min(p_values), 1.0)


def _lag(spans: list[tuple[float, float]]) -> int:
    times = sorted({time for _, time in spans})
    return max(
        0, *(bisect_left(times, time) - bisect_right(times, origin) for origin, time in spans)
    )
