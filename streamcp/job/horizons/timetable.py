"""The times of a job: its step, its seasons, and how a table's times fit them."""

import datetime as dt
import math
from dataclasses import dataclass, replace

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.long_table import LongTable
from streamcp.data.steps import BUSINESS_DAY, Step
from streamcp.data.times import DAY, Duration, as_datetime

MAX_SEARCHED = 200_000  # The step is found from this many rows.
YEAR_10_000 = 253_402_300_800


@dataclass
class Timetable(SavedAsArguments):
    """Steps of a day or more follow the wall clock, and shorter ones the instant.

    Attributes:
        seconds: the length of a step, once it is known.
        is_dated: whether the times are dates, and not whole numbers. None until a table has come.
        day: of the month, on which a step of months lands. The last is 31.
        offset: how far the first time's zone was ahead of UTC, if it had one.
    """

    seconds: float | None = None
    is_dated: bool | None = None
    day: int = 1
    offset: float | None = None

    saved_arguments = ("seconds", "is_dated", "day", "offset")

    @property
    def step(self) -> Step | None:
        return None if self.seconds is None else Step(self.seconds)

    @property
    def follows_instants(self) -> bool:
        return self.offset is not None and (self.seconds or DAY) < DAY

    def after(self, times: Floats, n_steps: Floats | Integers | int) -> Floats:
        return (self.step or Step(DAY)).after(times, n_steps, self.day)

    def for_table(self, table: LongTable) -> "Timetable":
        """The first table settles what kind of times the job has."""
        if self.is_dated is not None:
            if table.is_dated != self.is_dated:
                kinds = ("whole numbers", "dates")[:: 1 if self.is_dated else -1]
                raise ValueError("the times are {}, but the model's are {}".format(*kinds))
            return self
        assert table.times is not None
        days = table.times[:MAX_SEARCHED].astype("M8[s]").astype("M8[D]")
        numbers = (days - days.astype("M8[M]")).astype(np.int64) + 1
        is_last = (days + np.timedelta64(1, "D")).astype("M8[M]") != days.astype("M8[M]")
        day = 31 if is_last.mean() > 0.5 else int(np.bincount(numbers).argmax())
        offset = None
        if table.offsets is not None:
            offset = table.offsets.item(np.nanargmin(table.times - table.offsets))
        return replace(self, is_dated=table.is_dated, day=day, offset=offset)

    def with_step_of(self, codes: Integers, times: Floats) -> "Timetable":
        """With the step that these times show. It is unchanged while no series has two."""
        order = np.lexsort((times[:MAX_SEARCHED], codes[:MAX_SEARCHED]))
        gaps = np.diff(times[order])[np.diff(codes[order]) == 0]
        if not len(gaps := gaps[gaps > 0]):
            return self
        if not self.is_dated:
            return replace(self, seconds=float(np.gcd.reduce(gaps.astype(np.int64))))
        if (step := Step.found_in(np.unique(times[order]), gaps)) is None:
            raise ValueError(
                "the times have no regular step: round them to one or, to add up the rows of each "
                'step, give the step and set absent to "zero"'
            )
        return replace(self, seconds=step.seconds)

    def on_axis(self, table: LongTable, floor: bool = False) -> LongTable:
        """With the times as the job counts them. `floor` moves each to the start of its step."""
        times, step = table.times, self.step
        assert times is not None
        if self.follows_instants and table.offsets is not None:
            times = times + np.nan_to_num((self.offset or 0.0) - table.offsets)
        if floor and step and self.is_dated:
            is_days = step.months or step.seconds == BUSINESS_DAY
            length = DAY if is_days else step.seconds
            if len(np.unique(times[:MAX_SEARCHED] % length)) > 1:
                times = Duration(0, length).floor(times)
        return replace(table, times=times)

    def walls(self, times: Floats, offsets: Floats | None) -> Floats:
        """From times on the job's axis, those on clocks with these offsets."""
        if offsets is None or not self.follows_instants:
            return times
        return times - np.nan_to_num((self.offset or 0.0) - offsets)

    def aligned(self, table: LongTable, known: Floats) -> LongTable:
        """Check each time against one that its series has had, and spell it as that is spelled."""
        step, times = self.step, table.times
        if step is None or times is None:
            return table
        counts = step.positions(times) - step.positions(known)[table.codes]
        if not (is_whole := np.abs(counts - np.round(counts)) < 1e-4).all():
            i = is_whole.argmin()
            raise ValueError(
                f"{table.name(i)}: the time {self.text(times[i])} is not a whole number of steps "
                f"of {self.step_text} from {self.text(known[table.codes[i]])}, which its series "
                "also has. Correct it, or start a model with another step"
            )
        if not step.months:
            return table
        return replace(table, times=self.after(known[table.codes], counts))

    @property
    def step_text(self) -> str:
        return str(self.step) if self.is_dated else f"{(self.seconds or DAY) / DAY:g}"

    def value(self, time: float, offset: float = math.nan) -> str | int:
        """As a file would have it."""
        return self.text(time, offset) if self.is_dated else round(time / DAY)

    def text(self, time: float, offset: float = math.nan) -> str:
        if not self.is_dated:
            return f"{time / DAY:.0f}"
        if time >= YEAR_10_000:
            raise ValueError("a forecast would lie past the year 9999: look for a wrong date")
        moment = as_datetime(float(time))
        if self.follows_instants:
            first = self.offset or 0.0
            ours, own = (
                dt.timezone(dt.timedelta(0, s))
                for s in (first, np.nan_to_num(offset, nan=first).item())
            )
            return str(moment.replace(tzinfo=ours).astimezone(own))
        return str(moment.date() if (self.seconds or DAY) >= DAY and not time % DAY else moment)
