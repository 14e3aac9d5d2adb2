"""Which forecasts go into which total."""

import re
from collections.abc import Hashable

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.times import Duration
from streamcp.forecasting.panel.calendar.future import n_late_steps
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import LABEL
from streamcp.forecasting.panel.totals.ahead import Ahead, Over
from streamcp.forecasting.panel.totals.periods import check_over, periods_at

N_COMPARED = 8
TOTAL = re.compile(r"tot[a-z]*|sum|\ball|overall|gesamt|insgesamt|ensemble", re.IGNORECASE)


class NoTotalError(ValueError):
    """The forecasts do not reach far enough for any total."""


def members_of(ahead: Ahead, groups: Integers, over: Over) -> tuple[Integers, np.ndarray]:
    """For each row, the total that it goes into, or -1, and whether its forecast counts there.

    Totals come by group, and then by time. A group is forecast from the latest origin among its
    series. A series whose forecasts all lie before that has ended, and is left out. So is a time
    that any other does not reach, and a period of the calendar whose end is such a time. If a
    series ended within the first period, its first row stays to carry what was observed.
    """
    if over is not None and ahead.over is not None:
        raise ValueError("these forecasts are sums over time already: add up the steps instead")
    horizons = ahead.horizons - lags_in(ahead, groups)
    reaches = np.zeros(len(ahead.keys), np.int64)
    np.maximum.at(reaches, ahead.codes, horizons)
    series, firsts = np.unique(ahead.codes, return_index=True)
    sizes = np.bincount(groups[firsts], reaches[series] > 0)
    cells = groups * (horizons.max() + 1) + horizons.clip(0)
    furthest = np.full(len(sizes), ahead.reach)
    np.maximum.at(furthest, groups[ahead.is_shown], horizons[ahead.is_shown])
    is_wanted = (horizons > 0) & (horizons <= furthest[groups])
    is_member = is_wanted & (np.bincount(cells)[cells] == sizes[groups])

    if len(ended := series[reaches[series] == 0]):
        warn_caller(
            f"{len(ended):,} series, such as {ahead.keys[ended[0]]!r:.60}, ended before the others "
            "of their totals, and are forecast as 0 in them"
        )
    lags = lags_in(ahead, groups)
    if (is_behind := (lags > n_late_steps(ahead.axis)) & (reaches[ahead.codes] > 0)).any():
        warn_caller(
            f"{len(np.unique(ahead.codes[is_behind])):,} series, such as "
            f"{ahead.keys[ahead.codes[is_behind.argmax()]]!r:.60}, are up to "
            f"{lags[is_behind].max():,} steps behind the others, and their totals count their "
            "forecasts. If they have ended, give them labels of 0, or forget them"
        )
    if isinstance(over, Duration):
        cells, is_ended = _periods(ahead, groups, over, is_member)
        is_member = is_ended & (reaches[ahead.codes] > 0)
        is_member[firsts] = is_ended[firsts]
    elif over is not None:
        cells = groups
        is_member &= horizons <= over
        if (n_steps := np.bincount(groups, is_member) / sizes).min() < over:
            raise ValueError(
                f"over is {over:,}, but the forecasts of some total reach only its first "
                f"{n_steps.min():,.0f} steps: forecast further, or bring every series up to date"
            )
    elif (is_cut := is_wanted & ~is_member).any():
        behind = ahead.codes[np.where(horizons > 0, horizons - ahead.horizons, 0).argmin()]
        warn_caller(
            f"the totals lack up to {len(np.unique(horizons[is_cut])):,} of the steps, since some "
            f"series, such as {ahead.keys[behind]!r:.60}, are forecast from an earlier origin than "
            "the others"
        )
    if not is_member.any():
        raise NoTotalError("the series are forecast for no time in common: bring them up to date")
    members = np.full(len(ahead), -1)
    members[is_member] = np.unique(cells[is_member], return_inverse=True)[1]
    return members, reaches[ahead.codes] > 0


def lags_in(ahead: Ahead, groups: Integers) -> Integers:
    """By how many steps each row's origin is before the latest in its group."""
    origins = ahead.origin_steps
    latest = np.full(groups.max() + 1, origins.min())
    np.maximum.at(latest, groups, origins)
    return latest[groups] - origins


def sums_among(histories: Histories, keys: list[Hashable], groups: Integers) -> list[int]:
    """The positions of those series that are themselves the sum of the others in their group.

    The latest labels show it. If they hardly vary, the series' name must say so too.
    """
    codes = histories.codes(objects(keys))
    stops = histories.ends(codes)
    places = np.maximum(
        stops[:, np.newaxis] - np.arange(1, N_COMPARED + 1), histories.starts(codes)[:, np.newaxis]
    )
    is_known = (stops > histories.starts(codes))[:, np.newaxis]
    places = places * is_known
    labels = np.where(is_known, histories.table[places, LABEL], 0)
    sums = np.column_stack([np.bincount(groups, column) for column in labels.T])[groups]
    is_sum = np.isclose(2 * labels, sums, rtol=0.005).all(axis=1) & labels.any(axis=1)
    is_sum &= np.bincount(groups, labels.any(axis=1))[groups] > 2
    is_varied = (np.diff(labels) != 0).sum(axis=1) > N_COMPARED / 2
    return [
        k for k in np.flatnonzero(is_sum).tolist() if is_varied[k] or TOTAL.search(str(keys[k]))
    ]


def _periods(
    ahead: Ahead, groups: Integers, period: Duration, is_reached: np.ndarray
) -> tuple[Integers, np.ndarray]:
    """A number for each row's group and period, and whether all series reach that period's end."""
    axis = ahead.axis
    check_over(period, axis)
    periods = periods_at(ahead, period, ahead.codes, ahead.times)
    is_last = periods_at(ahead, period, ahead.codes, axis.after(ahead.times, 1)) > periods
    distinct, which = np.unique(periods, return_inverse=True)
    cells = groups * len(distinct) + which
    is_ended = np.bincount(cells, is_last & is_reached)[cells] > 0
    is_short = (np.bincount(groups, is_ended) == 0)[groups]
    if is_short.all():
        raise NoTotalError(
            f"the forecasts stop at {axis.text(ahead.times.max())}, before the end of their first "
            f"period of {period}: forecast further"
        )
    if is_short.any():
        warn_caller(
            f"the forecasts of {len(np.unique(ahead.codes[is_short])):,} series, such as "
            f"{ahead.keys[ahead.codes[is_short.argmax()]]!r:.60}, stop before the end of their "
            "first period, so they have no total"
        )
    return cells, is_ended
