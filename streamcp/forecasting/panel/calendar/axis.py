"""The one axis of time on which a panel's histories and forecasts lie."""

import datetime as dt
import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.steps import Step
from streamcp.data.table import Table
from streamcp.data.times import DAY, HOUR, WEEK, as_datetime
from streamcp.forecasting.panel.calendar.clocks import Clocks

MAX_SEARCHED = 200_000  # The step is found from this many rows.
MIN_GAPS = 6  # Fewer gaps between times say nothing of whether they are even.
YEAR_10_000 = 253_402_300_800


@dataclass
class Axis(SavedAsArguments):
    """Its times are seconds on a steady clock, which keeps one offset from UTC for good.

    Only steps of a day or more follow each series' wall clock, so that a day stays a day.

    Attributes:
        is_on_steps: whether every series keeps to one step.
        seconds: the length of that step, once it is known.
        is_dated: whether the times are dates, and not whole numbers. None until a table has come.
        day: of the month, on which a step of months lands. The last is 31.
    """

    is_on_steps: bool = False
    seconds: float | None = None
    is_dated: bool | None = None
    day: int = 1
    clocks: Clocks = field(default_factory=Clocks)

    saved_arguments = ("is_on_steps", "seconds", "is_dated", "day", "clocks")

    @property
    def step(self) -> Step | None:
        return None if self.seconds is None else Step(self.seconds)

    @property
    def is_steady(self) -> bool:
        """Whether its times are on the steady clock, and not on the series' wall clocks."""
        return not self.is_on_steps or (self.seconds or DAY) < DAY

    @property
    def offset(self) -> float | None:
        """How far its times are ahead of UTC, if they are on a steady clock that has a zone."""
        return self.clocks.home if self.is_steady and not math.isnan(self.clocks.home) else None

    def of_walls(self) -> "Axis":
        """The same kind of times, for those that are on their series' wall clocks."""
        return replace(self, clocks=Clocks())

    def on_own_clocks(self, table: Table) -> Table:
        """The table with each time on its series' wall clock, whatever zone it was written in."""
        if not self.clocks and np.isnan(table.offsets).all():
            return table
        walls, offsets = self.clocks.read(table.keys, table.codes, table.times, table.offsets)
        return replace(table, times=walls, offsets=offsets)

    def times_of(self, table: Table) -> Floats:
        """Where the rows of a table that is on its own clocks lie on the axis."""
        if not self.is_steady or np.isnan(table.offsets).all():
            return table.times
        steady = self.clocks.steady_offsets(table.keys, table.codes, table.times, table.offsets)
        return table.times + np.nan_to_num(steady - table.offsets)

    def moved(self, table: Table, times: Floats) -> Table:
        """The table with its rows at these times on the axis."""
        return replace(table, times=times + (table.times - self.times_of(table)))

    def rows_at(self, keys: list[Hashable], codes: Integers, times: Floats) -> Table:
        """Bare rows at these times on the axis, on the clocks that their series have."""
        if not self.clocks:
            table = Table.bare(keys, codes, times)
        else:
            offsets = self.clocks.offsets_at(keys, codes, times - self.clocks.home)
            steady = self.clocks.steady_offsets(keys, codes, times, offsets)
            walls = times - np.nan_to_num(steady - offsets) if self.is_steady else times
            table = Table.bare(keys, codes, walls, offsets)
        table.is_dated = bool(self.is_dated)
        return table

    def after(self, times: Floats, n_steps: Floats | Integers | int) -> Floats:
        return (self.step or Step(DAY)).after(times, n_steps, self.day)

    def positions(self, times: Floats) -> Floats:
        """In whole steps."""
        return np.floor((self.step or Step(DAY)).positions(times) + 1e-4)

    def for_table(self, table: Table) -> "Axis":
        """The first table settles what kind of times the axis has."""
        if self.is_dated is None:
            return replace(self, is_dated=table.is_dated, day=usual_day(table.times))
        if table.is_dated != self.is_dated:
            kinds = ("whole numbers", "dates") if self.is_dated else ("dates", "whole numbers")
            raise ValueError("the times are {}, but the model's are {}".format(*kinds))
        return self

    def with_step_of(self, codes: Integers, times: Floats, *, is_summed: bool = False) -> "Axis":
        """With the step that these times show. It is unchanged while no series has two.

        Args:
            is_summed: whether the rows are transactions, which need not come at every step.
        """
        order = np.lexsort((times[:MAX_SEARCHED], codes[:MAX_SEARCHED]))
        gaps = np.diff(times[order])[np.diff(codes[order]) == 0]
        if not len(gaps := gaps[gaps > 0]):
            return self
        if not self.is_dated:
            return replace(self, seconds=float(np.gcd.reduce(gaps.astype(np.int64))))
        step = Step.found_in(np.unique(times[order]), gaps)
        is_log = step and is_summed and step.seconds < HOUR and np.mean(gaps == step.seconds) < 0.5
        if step is None or is_log:
            raise ValueError(
                "the times have no regular step: round them to one or, to add up the rows of each "
                'step, give the step (--step) and set absent to "zero"'
            )
        is_never_met = gaps.min() >= max(1.9 * step.seconds, WEEK)
        if is_never_met and len(gaps) >= MIN_GAPS and not is_summed:
            raise ValueError(
                f"the step is uneven: the times lie from {gaps.min() / DAY:.0f} to "
                f"{gaps.max() / DAY:.0f} days apart, as twice a month or in a 4-4-5 calendar. "
                "Number the periods 1, 2, 3 and so on, and give that column as the time"
            )
        return replace(self, seconds=step.seconds)

    def home_times(self, table: Table) -> Floats:
        """Each row's time on the clock of the earliest row's series, by which periods are cut."""
        if np.isnan(table.offsets).all():
            return table.times
        instants = table.times - np.nan_to_num(table.offsets)
        first = np.nanargmin(table.times - table.offsets)
        rows = np.flatnonzero((table.codes == table.codes[first]) & ~np.isnan(table.offsets))
        rows = rows[instants[rows].argsort(kind="stable")]
        latest = (instants[rows].searchsorted(instants, "right") - 1).clip(0)
        return np.where(
            np.isnan(table.offsets), table.times, instants + table.offsets[rows][latest]
        )

    def aligned(self, table: Table, anchors: Floats) -> Table:
        """Put each row on the steps of its series, which has had the time in `anchors`.

        With steps of days, a time may be an hour off, as it is across a change of the clock.
        """
        step = self.step
        if step is None:
            return table
        times = self.times_of(table)
        known = anchors[table.codes]
        if step.seconds >= DAY and not step.months:
            slips = (known - times + HOUR) % DAY - HOUR
            times = np.where(slips <= HOUR, times + slips, times)
        counts = step.positions(times) - step.positions(anchors)[table.codes]
        if not (is_whole := np.abs(counts - np.round(counts)) < 1e-4).all():
            i = is_whole.argmin()
            raise ValueError(
                f"{table.name(i)}: the time {self.text(times[i])} is not a whole number of steps "
                f"of {self.step_text} from {self.text(known[i])}, which its series also has. "
                "Correct it, start a model with another step or, to add up the rows of a step, set "
                'absent to "zero"'
            )
        return self.moved(table, self.after(known, counts) if step.months else times)

    @property
    def step_text(self) -> str:
        return str(self.step) if self.is_dated else f"{(self.seconds or DAY) / DAY:g}"

    def value(self, time: float, offset: float = math.nan) -> str | int:
        """As a file would have it."""
        return self.text(time, offset) if self.is_dated else round(time / DAY)

    def text(self, time: float, offset: float = math.nan) -> str:
        """A time with a zone is written with this offset, if one is given."""
        if not self.is_dated:
            return f"{time / DAY:.0f}"
        if time >= YEAR_10_000:
            raise ValueError("a forecast would lie past the year 9999: look for a wrong date")
        moment = as_datetime(float(time))
        if (steady := self.offset) is not None:
            wanted = steady if math.isnan(offset) else offset
            zoned = moment.replace(tzinfo=dt.timezone(dt.timedelta(0, steady)))
            return str(zoned.astimezone(dt.timezone(dt.timedelta(0, wanted))))
        return str(moment.date() if (self.seconds or DAY) >= DAY and not time % DAY else moment)


def usual_day(times: Floats) -> int:
    """The day of the month that these times keep to, with 31 for the last, or else the first."""
    days = times[:MAX_SEARCHED].astype("M8[s]").astype("M8[D]")
    numbers = (days - days.astype("M8[M]")).astype(np.int64) + 1
    is_last = (days + np.timedelta64(1, "D")).astype("M8[M]") != days.astype("M8[M]")
    counts = np.bincount(numbers)
    if is_last.mean() > 0.5:
        return 31
    return int(counts.argmax()) if counts.max() > len(numbers) / 4 else 1
