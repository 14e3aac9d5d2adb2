"""What the world's time zones say of offsets from UTC."""

import datetime as dt
import zoneinfo
from functools import cache, lru_cache

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import HOUR

# These go back to UTC for Ramadan, so any time in UTC might pass for one of theirs.
_UNTELLING = {"Africa/Casablanca", "Africa/El_Aaiun"}
_FIRST, _LAST = -6e10, 2.5e11  # Within the years that a datetime can have.


@lru_cache(4096)
def is_one_clock(first: float, first_offset: float, second: float, second_offset: float) -> bool:
    """Whether some place's clock had these two offsets at these two instants.

    If none had, the two times are written in different zones.

    >>> october, november = 1_697_000_000, 1_700_000_000
    >>> is_one_clock(october, 7200, november, 3600), is_one_clock(november, 3600, november + 9, 0)
    (True, False)
    """
    if first_offset == second_offset or abs(first_offset - second_offset) > HOUR:
        return first_offset == second_offset
    return any(
        _offset(zone, first) == first_offset and _offset(zone, second) == second_offset
        for zone in _zones()
    )


def offsets_in(zone: str | None, instants: Floats) -> Floats:
    """NaN if there is no zone of that name."""
    if zone not in _names():
        return np.full(len(instants), np.nan)
    rules = zoneinfo.ZoneInfo(zone)
    (distinct, which) = np.unique(instants, return_inverse=True)
    return np.array([_offset(rules, instant) for instant in distinct.tolist()])[which]


def instants_of(zone: str, walls: Floats, offset: float) -> Floats:
    """A time that the clock skips or repeats gets one of its two offsets. `offset` is a guess."""
    guesses = np.nan_to_num(offsets_in(zone, walls - offset), nan=offset)
    return walls - np.nan_to_num(offsets_in(zone, walls - guesses), nan=offset)


def _offset(zone: dt.tzinfo, instant: float) -> float:
    moment = dt.datetime.fromtimestamp(0, dt.UTC) + dt.timedelta(
        0, min(max(instant, _FIRST), _LAST)
    )
    return (moment.astimezone(zone).utcoffset() or dt.timedelta()).total_seconds()


@cache
def _names() -> set[str]:
    return zoneinfo.available_timezones()


@cache
def _zones() -> list[dt.tzinfo]:
    return list(map(zoneinfo.ZoneInfo, sorted(_names() - _UNTELLING)))
