"""Which holiday a time lies at or near, as the terms of a regression."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.holidays import Source, holidays_between
from streamcp.data.times import DAY, FIRST_MONDAY, WEEK

REACH = 5  # Days on either side of a holiday. With weekly steps, it is one week.
MONDAY, FRIDAY = 0, 4
# A term is 1, or the way from the usual label to a Sunday's, or the usual rise and fall of a day.
FLAT, LIKE_SUNDAY, LIKE_ITSELF = range(3)


class Occasion(NamedTuple):
    """One term.

    Attributes:
        name: that of a holiday, or None for all public ones.
        gap: how many days or weeks after it.
        is_bridge: whether the day is a working one between the holiday and a weekend.
        shape: FLAT, LIKE_SUNDAY or LIKE_ITSELF.
    """

    name: Hashable
    gap: int
    is_bridge: bool
    shape: int


def occasions_at(
    sources: Sequence[Source], walls: Floats, middle: int | None
) -> tuple[list[list[Occasion]], Integers]:
    """The occasions of each distinct day, and which of those days each time has.

    Args:
        middle: for weekly steps, how many days a week's middle lies after its date.
    """
    days, which = np.unique(walls // DAY + (middle or 0), return_inverse=True)
    found: list[list[Occasion]] = [[] for _ in days]
    holidays = holidays_between(list(sources), days[0] - 21, days[-1] + 21)
    named = {holiday.day: holiday.identity for holiday in holidays if not holiday.is_in_lieu}
    if not named:
        return found, which
    dates = np.array(list(named), np.float64)
    names = list(named.values())
    private = {name for source in sources if isinstance(source, dict) for name in source.values()}
    nearest = ((dates[1:] + dates[:-1]) / 2).searchsorted(days)
    gaps = days - dates[nearest]
    weekdays = (days * DAY - FIRST_MONDAY) % WEEK // DAY
    is_bridge = ((gaps == 1) & (weekdays == FRIDAY)) | ((gaps == -1) & (weekdays == MONDAY))
    if middle is not None:
        gaps = np.round(gaps / 7)
        is_bridge[:] = False
    for k in np.flatnonzero(np.abs(gaps) <= (REACH if middle is None else 1)).tolist():
        name = names[nearest[k]]
        gap = int(gaps[k])
        is_off = middle is None and (gap == 0 or bool(is_bridge[k]))
        shapes = [FLAT, *[LIKE_SUNDAY] * is_off, *[LIKE_ITSELF] * (abs(gap) <= 1)]
        for whose in [name] if name in private or abs(gap) > 1 else [name, None]:
            found[k] += [Occasion(whose, gap, bool(is_bridge[k]), shape) for shape in shapes]
    # A day in lieu is a public day off, and still lies near the feast that it stands for.
    in_lieu = {holiday.day for holiday in holidays if holiday.is_in_lieu} - named.keys()
    for k in np.flatnonzero(np.isin(days, list(in_lieu)) & (middle is None)).tolist():
        found[k] = [
            each for each in found[k] if each.name is not None and each.shape != LIKE_SUNDAY
        ]
        found[k] = [each._replace(is_bridge=False) for each in found[k]]
        found[k] += [Occasion(None, 0, False, FLAT), Occasion(None, 0, False, LIKE_SUNDAY)]
    return found, which


def middle_of_week(sources: Sequence[Source], walls: Floats, surprises: Floats) -> int:
    """3 if weeks are dated by their start, and -3 if by their end.

    It is the one by which the holidays' weeks have the greater surprises. Where that is not clear,
    a week is taken to start on a Monday or a Sunday, and to end on any other day.
    """
    days = walls // DAY
    holidays = holidays_between(list(sources), days.min() - 14, days.max() + 14)
    dates = np.array([holiday.day for holiday in holidays if not holiday.is_in_lieu])
    sizes = {}
    for middle in (3, -3):
        has_holiday = dates.searchsorted(days + middle + 3, "right") > dates.searchsorted(
            days + middle - 3
        )
        sizes[middle] = (surprises[has_holiday] ** 2).sum()
    usual = 3 if (walls[0] - FIRST_MONDAY) % WEEK // DAY in (MONDAY, 6) else -3
    return -usual if sizes[-usual] > 1.5 * sizes[usual] else usual
