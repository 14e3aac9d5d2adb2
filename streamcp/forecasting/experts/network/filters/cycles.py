"""Going back by whole cycles of a season."""

from streamcp._numerics.compiling import inlined
from streamcp.data.steps import month_and_day
from streamcp.data.times import DAY

# In a series of days, seasons of these lengths follow the calendar's dates.
DAYS_A_MONTH, DAYS_A_YEAR = 30.4375, 365.25


@inlined
def cycle_before(step: int, season: float, first_day: float) -> int:
    """The step that has the same phase one cycle earlier. `first_day` is the date of step 0."""
    if season in (DAYS_A_YEAR, DAYS_A_MONTH):
        day = month_and_day((first_day + step) * DAY)[1]
        back = 365.0 if season == DAYS_A_YEAR else day + 1
        earlier = month_and_day((first_day + step - back) * DAY)[1]
        if season == DAYS_A_YEAR:
            return step - 365 - (earlier != day)
        return step - int(back) - int(max(earlier - day, 0.0))
    return step - int(season + 0.5)


@inlined
def latest_at_phase(target: int, origin: int, season: float, first_day: float) -> int:
    """The last step up to the origin that has the target's phase. It may be negative."""
    n_skipped = int((target - origin) / season) - 3
    step = target - int(season + 0.5) * n_skipped if n_skipped > 40 else target
    while step > origin:
        step = cycle_before(step, season, first_day)
    return step
