"""The one clock by which a replay cuts its periods, whatever zones the rows are in."""

import math
from collections.abc import Callable, Hashable

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import HOUR
from streamcp.data.zones import is_one_clock
from streamcp.job.schedule import Schedule

OwnOffset = Callable[[Hashable, float, float], float]  # Of a series, given a time and its offset.


class HomeClock:
    """It is that of the first row's series. Give it rows in the order of their instants.

    Periods of up to an hour ignore any change of that clock, which would make them repeat.
    """

    def __init__(self, schedule: Schedule, own_offset: OwnOffset) -> None:
        every, self._own_offset = schedule.every, own_offset
        self._may_change = every is not None and (every.months > 0 or every.seconds > HOUR)
        self._since = self._offset = math.nan
        self._offsets: dict[Hashable, float] = {}

    def read(self, series: Hashable, wall: float, offset: float) -> float:
        """What it shows at a row's time. A time without a zone is taken to be on it."""
        if math.isnan(offset):
            return wall
        instant, before = wall - offset, self._offsets.get(series)
        if math.isnan(self._offset):
            self._since, self._offset = instant, self._own_offset(series, wall, offset)
        has_changed = self._may_change and before == self._offset != offset
        if has_changed and is_one_clock(self._since, self._offset, instant, offset):
            self._since, self._offset = instant, offset
        self._offsets[series] = offset
        return instant + self._offset

    def read_many(self, series: np.ndarray, walls: Floats, offsets: Floats) -> Floats:
        """For rows in any order."""
        if np.isnan(offsets).all():
            return walls
        order, times = np.argsort(walls - np.nan_to_num(offsets), kind="stable"), walls.copy()
        times[order] = list(
            map(self.read, *(own[order].tolist() for own in (series, walls, offsets)))
        )
        return times
